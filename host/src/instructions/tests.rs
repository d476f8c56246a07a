use super::*;

const FILE: &str = "skills/folder/SKILL.md";

fn read(keys: &str, body: &str) -> Result<Instructions, Problem> {
    Instructions::parse(Path::new(FILE), &format!("---\n{keys}\n---\n{body}"), None)
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "---\nname: notes\ndescription: Take notes.\n---\n\nOne\nTwo\n";
    for text in [
        clean.to_owned(),
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("\n\n{clean}"),
        clean.replace("---", "--- "),
        clean.replace("name:", "Name:").replace("description: ", "DESCRIPTION:"),
        clean.replace("name", "  name").replace("description", "  description"),
        clean.replace(": ", "："),
    ] {
        let it = Instructions::parse(Path::new(FILE), &text, None).unwrap();
        assert_eq!((&*it.name, &*it.description, &*it.body), ("notes", "Take notes.", "One\nTwo"));
    }
}

#[test]
fn descriptions_that_are_not_quite_yaml() {
    for (written, expected) in [
        ("Use when: it rains", "Use when: it rains"),
        ("Use when: it\n  rains", "Use when: it rains"),
        ("\"Quoted\" and not", "\"Quoted\" and not"),
        ("Post to the #alerts channel", "Post to the #alerts channel"),
        ("#alerts posts", "#alerts posts"),
        ("Count the # of\n  seats", "Count the # of seats"),
        ("Notes. # reword this", "Notes."),
        ("[beta] Notes", "[beta] Notes"),
        ("[notes]", "[notes]"),
        (">-\nNot indented", "Not indented"),
        (">\n  Folded\n  text", "Folded text"),
        ("Notes.\nwhen_to_use: In meetings.", "Notes. In meetings."),
    ] {
        let keys = format!("description: {written}\ntags: [a, b]\nuser-invocable: no\nx: 1");
        let it = read(&keys, "").unwrap();
        assert_eq!(it.description, expected);
        assert_eq!(it.tags, ["a", "b"]);
        assert!(it.extension.no_user_invocation);
        assert_eq!(it.front_matter["x"], 1);
    }
}

#[test]
fn names_become_portable_and_stay_so() {
    for (declared, folder, expected) in [
        (Some("Kept_As-is"), "x", "Kept_As-is"),
        (Some("PDF Tools: Café"), "x", "pdf-tools-cafe"),
        (Some("3d.print"), "x", "_3d-print"),
        (Some("PDF处理"), "pdf-zh", "pdf-zh"),
        (None, "My Skill", "my-skill"),
    ] {
        assert_eq!(&*name(declared, folder), expected);
        assert_eq!(&*name(declared, expected), expected);
    }
    let hashed = name(Some("退款"), "退款");
    assert_ne!(hashed, name(Some("发票"), "发票"));
    assert_eq!(hashed, name(Some("退款"), &hashed));
}

#[test]
fn a_version_is_read_as_text() {
    for (keys, expected) in [
        ("version: 1.10", Some("1.10.0")),
        ("metadata: {version: '2.1'}", Some("2.1.0")),
        ("version: latest", None),
    ] {
        let version = read(&format!("description: d\n{keys}"), "").unwrap().version;
        assert_eq!(version.map(|it| it.to_string()).as_deref(), expected);
    }
}

#[test]
fn switches() {
    for (word, expected) in
        [("true", true), ("Yes", true), ("'on'", true), ("1", true), ("off", false)]
    {
        let it = read(&format!("description: d\ndisable-model-invocation: {word}"), "").unwrap();
        assert_eq!(it.extension.no_model_invocation, expected, "{word}");
    }
    let implicit = |yaml| {
        Instructions::parse(Path::new(FILE), "---\ndescription: d\n---", Some(yaml))
            .map(|it| !it.extension.no_implicit_invocation)
            .ok()
    };
    assert_eq!(implicit(""), Some(true));
    assert_eq!(implicit("policy:\nallow_implicit_invocation: false"), Some(false));
    assert_eq!(implicit("policy:\n  allow_implicit_invocation: true"), Some(true));
    assert_eq!(implicit("a: b: c\r\npolicy:\r\n  allow_implicit_invocation: no"), Some(false));
    assert_eq!(implicit("policy:\n  allow_implicit_invocation: [false"), None);
}

#[test]
fn what_cannot_be_understood_names_its_line() {
    for (text, expected) in [
        ("---\ndescription: d\n user-invocable: no\n---", "2: `user-invocable` is inside"),
        ("# Only a body", "1: there is no description"),
        ("---\ndescription: d\n", "1: the front matter never ends"),
        ("---\ndescription: d\nuser-invocable: maybe\n---", "3: user-invocable: found \"maybe\""),
        ("---\ndescription: a\nDescription: b\n---", "3: `Description` is given twice"),
    ] {
        let problem = Instructions::parse(Path::new(FILE), text, None).unwrap_err().to_string();
        assert!(problem.starts_with(&format!("{FILE}:{expected}")), "{problem}");
    }
}

#[test]
fn the_strict_check_reports_what_was_forgiven() {
    let long = format!("name: folder\ndescription: {}", "é".repeat(1025));
    for (keys, expected) in [
        (
            "name: folder\ndescription: d\nlicense: MIT\nmetadata: {a: b}\nallowed-tools: A B",
            &[][..],
        ),
        ("description: d", &["add the required key `name`"]),
        ("name: A--b\ndescription: d", &["lower-case", "singly", "the folder's name"]),
        ("name: folder\ndescription: a: b", &["not valid YAML"]),
        ("name: folder\ndescription: d\ntags: [a]", &["tags: move it under `metadata`"]),
        ("name: folder\ndescription: d\nmetadata: {a: [b]}", &["`a` must be a string"]),
        (&long, &["not 1025"]),
    ] {
        let problems = read(keys, "").unwrap().strict_problems(Path::new(FILE));
        assert_eq!(problems.len(), expected.len(), "{problems:?}");
        for (problem, expected) in problems.iter().zip(expected) {
            assert!(problem.message.contains(expected), "{problem}");
        }
    }
}

#[test]
fn arguments_are_bound_into_the_body() {
    let text = |raw: &str| json!({"arguments": raw});
    let (names, hint) = ("arguments: [from, to]", "argument-hint: [a] [b]");
    for (keys, body, arguments, expected) in [
        ("", "Fix $ARGUMENTS.", text("#12 'a b'"), "Fix #12 'a b'."),
        ("", "$0|$ARGUMENTS[1]|$2|$ARGUMENTS[2]", text("#12 'a b'"), "#12|a b|$2|$ARGUMENTS[2]"),
        (hint, "$0 $1", text("$1 $ARGUMENTS"), "$1 $ARGUMENTS"),
        ("", "$0 or $3 a seat", text("a b c d"), "$0 or $3 a seat\n\nARGUMENTS: a b c d"),
        ("", "$ARGUMENTS: $3 a seat", text("a b c d"), "a b c d: $3 a seat"),
        ("", "$ARGUMENTS: $1 $2 $3", text("a b c d"), "a b c d: b c d"),
        (hint, "$1 $2, $5, B$1 $A$1 US$2", text("a b c d e f"), "b c, $5, B$1 $A$1 US$2"),
        ("", "Body", text("it's"), "Body\n\nARGUMENTS: it's"),
        ("", "Body $ARGUMENTS", json!({}), "Body "),
        ("", "$HOME", json!({"HOME": "a b"}), "$HOME\n\nARGUMENTS: HOME=\"a b\""),
        (
            "",
            "$ARGUMENTS[0] $1.50 \\$1 `$1`\n```\n$1\n```",
            text("a b"),
            "a $1.50 $1 `$1`\n```\n$1\n```",
        ),
        (hint, "`git show $1`", text("a b"), "`git show b`"),
        (names, "$from>$to $total", text("to=b a"), "a>b $total"),
        (names, "$from>$to", json!({"from": "a"}), "a>"),
        (names, "$1: $ARGUMENTS", json!({"to": 2, "from": "a b"}), "2: \"a b\" 2"),
        (names, "$from", json!({"from": "a", "to": "b"}), "a\n\nARGUMENTS: to=b"),
        (names, "$ARGUMENTS", json!({"arguments": "a", "to": "b"}), "a\n\nARGUMENTS: to=b"),
        (names, "Body", text("a b"), "Body\n\nARGUMENTS: a b"),
    ] {
        let it = read(&format!("description: d\n{keys}"), body).unwrap();
        assert_eq!(it.render(&arguments, None), expected, "{body}");
    }
}

#[test]
fn explicit_requests() {
    assert_eq!(explicit::parse(" /a-b@1.0  x y "), Some(("a-b@1.0", "x y")));
    assert_eq!(explicit::parse("/a"), Some(("a", "")));
    for text in ["a", "/", "/ a", "/etc/hosts is empty"] {
        assert_eq!(explicit::parse(text), None, "{text}");
    }
}

#[test]
fn words_fill_a_handlers_parameters() {
    let schema = json!({"required": ["id"], "properties": {
        "fixed": {"const": 1}, "note": {"type": "string"}, "id": {"type": "string"},
        "dry_run": {"type": "boolean"}, "files": {"type": "array"},
    }});
    for (raw, expected) in [
        ("", json!({})),
        ("7", json!({"id": "7"})),
        ("\"a=b; $(rm)\" #7", json!({"note": "a=b; $(rm)", "id": "#7"})),
        (
            "--dry-run note='it's late' C:\\x",
            json!({"dry_run": true, "note": "it's late", "id": "C:\\x"}),
        ),
        ("--id 7 “a b” other=1", json!({"id": "7", "note": "a b", "other": "1"})),
        ("n 7 no a\\ b c", json!({"note": "n", "id": "7", "dry_run": "no", "files": ["a b", "c"]})),
        (r#"{"id": 7}"#, json!({"id": 7})),
    ] {
        assert_eq!(explicit::bind(raw, &schema).unwrap(), expected, "{raw}");
    }
    let schema = json!({"properties": {"id": {}}});
    for (raw, expected) in [
        ("1 2", "more words"),
        ("id=1 id=2", "twice"),
        ("--id", "needs a value"),
        ("--x", "no parameter"),
    ] {
        let message = explicit::bind(raw, &schema).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_manifest_may_supply_the_description_and_the_names() {
    let mut it = Instructions::parse_beside_manifest(Path::new(FILE), "Ship $tag.", None).unwrap();
    it.declare(&json!({"properties": {"tag": {"type": "integer"}}}));
    assert_eq!(it.render(&json!({"tag": 2}), None), "Ship 2.");
}

#[test]
fn joined_words_split_into_the_same() {
    let given =
        ["", "a b", "it's", "'a", "b'", "k=a \"b\"", "--k=", "C:\\", "$x #1"].map(String::from);
    let split = words::split(&explicit::join(&given));
    assert!(split.iter().map(|word| &word.text).eq(&given), "{split:?}");
    assert_eq!(split[5].pair(), Some(("k", "a \"b\"")));
}
