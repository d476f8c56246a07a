//! What a JavaScript file imports, as far as reading it can tell.

/// The modules of Node.js that the runner has.
const PROVIDED: &str = "assert buffer console crypto events fs module os path perf_hooks process \
                        readline stream string_decoder timers tty url util";
/// Those that it lacks, apart from the ones with a reason of their own.
const LACKING: &str = "async_hooks querystring v8 vm zlib";

/// The specifiers after `from`, `import` and `require`.
pub(super) fn imports(source: &str) -> Vec<&str> {
    let is_comment = |line: &&str| ["//", "*", "/*"].iter().any(|it| line.starts_with(it));
    let mut found = Vec::new();
    for line in
        source.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|it| !is_comment(it))
    {
        let is_statement = ["import", "export", "}"].iter().any(|it| line.starts_with(it));
        for keyword in ["require(", "import(", "import", "from"] {
            for (at, _) in line.match_indices(keyword) {
                let (before, after) = (&line[..at], line[at + keyword.len()..].trim_start());
                let is_quoted = before.matches(['"', '\'', '`']).count() % 2 == 1;
                let is_word = !before.ends_with(|c: char| c.is_alphanumeric() || "._$".contains(c));
                if is_word && !is_quoted && (is_statement || keyword.ends_with('(')) {
                    let quoted = after.strip_prefix(['"', '\'']);
                    found.extend(quoted.and_then(|it| Some(it.split_once(['"', '\''])?.0)));
                }
            }
        }
    }
    found
}

/// Why a script cannot use this module, which is not one of its own files.
pub(super) fn obstacle(specifier: &str) -> Option<String> {
    let name = specifier.trim_start_matches("node:").split('/').next().unwrap_or_default();
    let is_in = |list: &str| list.split_whitespace().any(|it| it == name);
    Some(match name {
        _ if is_in(PROVIDED) => return None,
        "child_process" | "cluster" => format!("it starts other programs ({name})"),
        "worker_threads" => "it starts threads".to_owned(),
        _ if is_in("dgram dns http http2 https net tls") => {
            format!("it uses `{name}`, and only `fetch` reaches the network")
        }
        _ if is_in(LACKING) || specifier.starts_with("node:") => {
            format!("it uses `{name}`, which the JavaScript runtime lacks")
        }
        _ => format!("it needs the npm package `{specifier}`, and a script gets none"),
    })
}
