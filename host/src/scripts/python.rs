//! What a Python file imports and starts, as far as reading it can tell.

use std::iter::Peekable;
use std::str::Chars;

/// Calls that start a program or a thread, with what a message calls that.
const STARTS: &[(&str, &str)] = &[
    ("Thread(", "threads"),
    ("threading.Timer(", "threads"),
    ("ProcessPoolExecutor(", "other processes (multiprocessing)"),
    ("create_subprocess_", "other programs (subprocess)"),
    ("subprocess.run(", "other programs (subprocess)"),
    ("subprocess.call(", "other programs (subprocess)"),
    ("subprocess.check_", "other programs (subprocess)"),
    ("subprocess.get", "other programs (subprocess)"),
    ("subprocess.Popen(", "other programs (subprocess)"),
    ("from subprocess import", "other programs (subprocess)"),
    ("os.system(", "other programs (os.system)"),
    ("os.popen(", "other programs (os.popen)"),
    ("os.exec", "other programs (os.exec)"),
    ("os.fork(", "other processes (os.fork)"),
];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Reading {
    pub imports: Vec<Import>,
    pub starts: Vec<&'static str>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Import {
    /// With a leading dot for each level of a relative import.
    pub module: String,
    /// After `from`. Each may be a module too.
    pub names: Vec<String>,
    /// It is in a `try` that copes without it, or is there only for a type checker or Windows.
    pub is_optional: bool,
}

struct Line {
    indent: usize,
    code: String,
}

pub(super) fn read(source: &str) -> Reading {
    let lines = logical_lines(source.trim_start_matches('\u{feff}'));
    let mut reading = Reading::default();
    // The blocks that the line is in: each one's indent, and whether it makes an import optional.
    let mut blocks: Vec<(usize, bool)> = Vec::new();
    for (at, Line { indent, code }) in lines.iter().enumerate() {
        blocks.truncate(blocks.partition_point(|(outer, _)| outer < indent));
        let is_optional = blocks.last().is_some_and(|it| it.1) || excuses(&lines[at..]);
        blocks.push((*indent, is_optional));
        for statement in code.split([';', ':']) {
            reading.imports.extend(imports(statement, is_optional));
        }
        for (call, what) in STARTS {
            let is_word =
                |(at, _)| !code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
            if code.match_indices(call).any(is_word) && !reading.starts.contains(what) {
                reading.starts.push(what);
            }
        }
    }
    reading
}

/// Whether the block that `lines` begin with can do without its imports.
fn excuses(lines: &[Line]) -> bool {
    let Line { indent, code } = &lines[0];
    if code.starts_with("if ") {
        return ["TYPE_CHECKING", "sys.platform", "os.name"].iter().any(|it| code.contains(it));
    }
    if !code.starts_with("try:") {
        return code.starts_with("except");
    }
    let rest = lines[1..].iter().skip_while(|line| line.indent > *indent);
    let mut handlers = rest.take_while(|it| it.indent > *indent || it.code.starts_with("except"));
    let gives_up = |line: &Line| line.code.contains("exit(") || line.code.contains("raise");
    handlers.clone().next().is_some() && !handlers.any(gives_up)
}

fn imports(statement: &str, is_optional: bool) -> Vec<Import> {
    let first_words = |list: &str| -> Vec<String> {
        let items = list.split(',').map(|item| item.trim_matches(['(', ')', ' ']));
        items
            .filter_map(|item| item.split(' ').next())
            .filter(|it| !it.is_empty())
            .map(Into::into)
            .collect()
    };
    let import = |module, names| Import { module, names, is_optional };
    let statement = statement.trim();
    if let Some(list) = statement.strip_prefix("import ") {
        return first_words(list).into_iter().map(|module| import(module, Vec::new())).collect();
    }
    let parts = statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import"));
    Vec::from_iter(parts.map(|(module, list)| import(module.trim().into(), first_words(list))))
}

/// Statements, each on one line, without their comments and the contents of their strings.
fn logical_lines(source: &str) -> Vec<Line> {
    let source = source.replace("\r\n", "\n").replace('\r', "\n") + "\n";
    let (mut lines, mut text, mut depth) = (Vec::new(), String::new(), 0_usize);
    let mut chars = source.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '#' => while chars.next_if(|c| *c != '\n').is_some() {},
            '"' | '\'' => {
                skip_string(c, &mut chars);
                text.push('"');
            }
            '\n' if depth == 0 => {
                let code = text.trim();
                if !code.is_empty() {
                    let indent = text.len() - text.trim_start().len();
                    lines.push(Line { indent, code: code.to_owned() });
                }
                text.clear();
            }
            '\\' | '\n' | '\t' => {
                chars.next_if(|next| c == '\\' && *next == '\n');
                text.push(' ');
            }
            _ => {
                depth = (depth + usize::from("([{".contains(c)))
                    .saturating_sub(")]}".contains(c).into());
                text.push(c);
            }
        }
    }
    lines
}

fn skip_string(quote: char, chars: &mut Peekable<Chars<'_>>) {
    let mut needed = 1;
    if chars.next_if_eq(&quote).is_some() {
        if chars.next_if_eq(&quote).is_none() {
            return;
        }
        needed = 3;
    }
    let mut seen = 0;
    while seen < needed
        && let Some(c) = chars.next_if(|c| needed == 3 || *c != '\n')
    {
        seen = if c == quote { seen + 1 } else { 0 };
        if c == '\\' {
            chars.next();
        }
    }
}
