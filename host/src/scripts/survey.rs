//! Whether each of a version's scripts can run, and what it runs with.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::paths::{join, parent};
use super::places::is_fetched;
use super::requirements::{Fetched, Requirements};
use super::runner::Runner;
use super::{javascript, python};

/// The modules of Python's standard library that work in the sandbox.
const STANDARD: &str = include_str!("standard.txt");
/// The others.
const NOT_IN_WASI: &str = "bz2 ctypes curses ensurepip grp idlelib lzma mmap msvcrt nt pty readline \
                           resource syslog termios tkinter tty turtle winreg winsound";
/// The packages that come with the SDK.
const PROVIDED: &[&str] = &[
    "annotated_types",
    "anyio",
    "certifi",
    "charset_normalizer",
    "h11",
    "httpcore",
    "httpx",
    "idna",
    "pydantic",
    "pydantic_core",
    "requests",
    "typing_extensions",
    "tzdata",
    "urllib3",
];
/// The modules of native packages that scripts often import. Declaring them would not help.
const NATIVE: &str = "PIL cryptography cv2 fitz lxml matplotlib numpy pandas psutil pyarrow scipy \
                      sklearn torch";

/// The files of a version.
pub(crate) struct Survey<'a>(pub &'a BTreeMap<String, Bytes>);

/// What reading a script shows.
#[derive(Debug, Default)]
pub(crate) struct Assessment {
    /// `None` if no runner knows its language.
    pub runner: Option<Runner>,
    /// Each is a clause, as in "it starts threads". One on a branch that a call does not take does
    /// not stop that call.
    pub obstacles: Vec<String>,
    /// What it declares beyond the SDK's own.
    pub requirements: Option<Requirements>,
    /// For each Python module that it imports and will not find, why that is.
    pub causes: BTreeMap<String, String>,
}

enum Language {
    Python,
    JavaScript,
    Other(&'static str),
}

impl Survey<'_> {
    /// The files that look like programs. Some are only modules of the others.
    pub fn scripts(&self) -> impl Iterator<Item = &str> {
        let is_script = |path: &&str| {
            !is_fetched(path) && !path.ends_with("__init__.py") && self.language(path).is_some()
        };
        self.0.keys().map(String::as_str).filter(is_script)
    }

    /// `None` if the skill has no such file.
    pub fn assess(&self, script: &str) -> Option<Assessment> {
        self.0.get(script).filter(|_| !is_fetched(script))?;
        let refused = |what: &str| Assessment {
            obstacles: vec![format!("it is {what}, and only Python and JavaScript run here")],
            ..Assessment::default()
        };
        let mut assessment = match self.language(script) {
            Some(Language::Python) => self.python(script),
            Some(Language::JavaScript) => self.javascript(script),
            Some(Language::Other(what)) => refused(what),
            None => refused("not a script"),
        };
        let mut seen = BTreeSet::new();
        assessment.obstacles.retain(|obstacle| seen.insert(obstacle.clone()));
        Some(assessment)
    }

    fn language(&self, path: &str) -> Option<Language> {
        let name = path.rsplit('/').next().unwrap_or_default();
        let extension = name.rsplit_once('.').map(|(_, it)| it.to_lowercase());
        let bytes = &self.0[path];
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(128)]);
        let shebang = start
            .trim_start_matches('\u{feff}')
            .lines()
            .next()
            .and_then(|it| it.strip_prefix("#!"));
        let names = |program: &str| shebang.is_some_and(|line| line.contains(program));
        Some(match extension.as_deref() {
            Some("py") => Language::Python,
            Some("js" | "mjs" | "cjs") => Language::JavaScript,
            Some("sh" | "bash" | "zsh" | "fish" | "ps1" | "bat" | "cmd") => {
                Language::Other("a shell script")
            }
            Some("ts" | "mts") => Language::Other("TypeScript"),
            Some("rb" | "pl" | "php" | "r" | "lua") => Language::Other("in another language"),
            _ if names("python") || names("uv run") => Language::Python,
            _ if names("node") => Language::JavaScript,
            _ if names("sh") => Language::Other("a shell script"),
            _ => shebang.map(|_| Language::Other("in another language"))?,
        })
    }

    fn javascript(&self, script: &str) -> Assessment {
        let mut obstacles = Vec::new();
        self.walk(script, |file, source| {
            let (own, others): (Vec<_>, _) =
                javascript::imports(source).into_iter().partition(|it| it.starts_with('.'));
            obstacles.extend(others.into_iter().filter_map(javascript::obstacle));
            let endings = ["", ".js", ".cjs", ".mjs", "/index.js"];
            let own = own.into_iter().filter_map(|it| join(parent(file), it));
            own.flat_map(|path| endings.map(|ending| format!("{path}{ending}"))).collect()
        });
        Assessment { runner: Some(Runner::JavaScript), obstacles, ..Assessment::default() }
    }

    fn python(&self, script: &str) -> Assessment {
        let declared = Requirements::of(script, self.0);
        let requirements = declared.clone().ok().filter(|it| !it.are_among(PROVIDED));
        let report = requirements.as_ref().and_then(|it| self.0.get(&it.report()));
        let fetched: Option<Fetched> = report.and_then(|it| serde_json::from_slice(it).ok());
        let otherwise = match (&declared, &requirements, &fetched) {
            (Err(why), ..) => format!("and {why}"),
            (_, Some(_), None) => {
                "and its packages are not fetched yet: run `skillhost build`".into()
            }
            (.., Some(_)) => "which is not in any pure-Python package that it declares".into(),
            _ => "which it does not declare in a `# /// script` block or a requirements.txt".into(),
        };
        let fetched = fetched.unwrap_or_default();

        let needs_native = |package: &String| format!("it needs {package}, a native package");
        let causes = fetched.native.iter().map(|(module, it)| (module.clone(), needs_native(it)));
        let mut found =
            Assessment { requirements, causes: causes.collect(), ..Assessment::default() };
        let mut runner = Runner::Python;
        self.walk(script, |file, source| {
            let reading = python::read(source);
            found.obstacles.extend(reading.starts.iter().map(|what| format!("it starts {what}")));
            let mut own = Vec::new();
            for import in reading.imports {
                let top = import.module.split('.').next().unwrap_or_default();
                let is_in = |list: &str| list.split_whitespace().any(|it| it == top);
                let is_known =
                    is_in(STANDARD) || PROVIDED.contains(&top) || fetched.modules.contains(top);
                let files = self.modules(script, file, &import, is_known);
                let cause = match fetched.native.get(top) {
                    _ if top.is_empty() || !files.is_empty() => None,
                    Some(package) => Some(needs_native(package)),
                    None if is_known => None,
                    None if top == "multiprocessing" => {
                        Some("it starts other processes (multiprocessing)".into())
                    }
                    None if is_in(NOT_IN_WASI) => {
                        Some(format!("it needs `{top}`, which cannot work in WebAssembly"))
                    }
                    None if is_in(NATIVE) => Some(format!("it needs `{top}`, a native package")),
                    None => Some(format!("it needs `{top}`, {otherwise}")),
                };
                if matches!(top, "pydantic" | "pydantic_core") || fetched.pydantic.contains(top) {
                    runner = Runner::PythonWithPydantic;
                }
                if let Some(cause) = cause.filter(|_| !import.is_optional) {
                    found.obstacles.push(cause.clone());
                    found.causes.insert(top.to_owned(), cause);
                }
                own.extend(files);
            }
            own
        });
        Assessment { runner: Some(runner), ..found }
    }

    /// The skill's own files that an import loads. Scripts add the skill's other folders to their
    /// path, so a name that is not `known` is looked for in all of them.
    fn modules(
        &self,
        script: &str,
        file: &str,
        import: &python::Import,
        is_known: bool,
    ) -> Vec<String> {
        let name = import.module.trim_start_matches('.');
        let level = import.module.len() - name.len();
        let name = name.replace('.', "/");
        let below = import.names.iter().map(|it| format!("{name}/{it}"));
        let above = name.match_indices('/').map(|(at, _)| name[..at].to_owned());
        let modules = above.chain([name.clone()]).chain(below);
        let paths: Vec<_> =
            modules.flat_map(|it| [format!("{it}.py"), format!("{it}/__init__.py")]).collect();
        let within = |folder: &str| -> Vec<String> {
            let found = paths.iter().filter_map(|path| join(folder, path));
            found.filter(|path| self.0.contains_key(path)).collect()
        };
        if level > 0 {
            return within(&format!("{}/{}", parent(file), "../".repeat(level - 1)));
        }
        let beside = within(parent(script));
        if is_known || !beside.is_empty() {
            return beside;
        }
        let folders = self.0.keys().flat_map(|it| it.match_indices('/').map(|(at, _)| &it[..at]));
        BTreeSet::from_iter(folders.chain([""])).into_iter().flat_map(within).collect()
    }

    /// Visits `script` and each file that a visit names, once.
    fn walk(&self, script: &str, mut visit: impl FnMut(&str, &str) -> Vec<String>) {
        let (mut pending, mut seen) = (vec![script.to_owned()], BTreeSet::new());
        while let Some(file) = pending.pop() {
            if let Some(bytes) = self.0.get(&file).filter(|_| seen.insert(file.clone())) {
                pending.extend(visit(&file, &String::from_utf8_lossy(bytes)));
            }
        }
    }
}
