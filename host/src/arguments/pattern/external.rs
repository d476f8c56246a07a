//! Patterns, compared with Node's own `RegExp`. `FUZZ_RUNS` sets how many are made up.

use std::io::Seek;
use std::process::Command;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::syntax;
use crate::arguments::Schema;

const WRITTEN: &str = r#"
    ^[\w-.]+$ ^\p{L}{1,300}$ ^\d{5}\-\d{4}$ ^[\w-\.]+@([\w-]+\.)+[\w-]{2,4}$ ^[^]*$ ^[]$ []a] ^\/a\/
    ^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$
    ^(\p{Extended_Pictographic}|\p{Emoji_Component})+$ ^\p{Script=Greek}+$ \p{scx=Han} \p{LC} \p{Sc}
    ^[\p{L}\p{M}\s'-]{1,500}$ ^[^\p{Cc}\p{Cs}]+$ \P{Cs} ^\u{1F600}$ ^\uD83D\uDE00$ ^.$ ^[😀-😎]$
    ^[\u0020-\uD7FF\uE000-\uFFFD\uD800\uDC00-\uDBFF\uDFFF\t]*$ ^[^\uD800-\uDFFF]+$ [\0-\uDBFF] \bé a\b
    ^(?<x>.)\k<x>$ \k<x>(?<x>a) ^(a)?\1b$ (a\1) ^(\w)\1\b (?<=^a+)b (?<!\d{2,})a ^(?=a)*b ^(?=a)+. \<a\>
    ^[[:alpha:]]$ ^[a&&b]$ ^[a~~b]$ ^[+--]$ ^[--/]$ ^[\d-a]$ ^[a-\d]$ ^a{,2}$ ^{a}$ ^a{1$ \8 ^\101$ \cJ
    ^[\b]$ ^\c$ [\c1] ^\_\@\#\:$ ^a{2}?$ ^a{0,99999999999}$ ^(?:)*a (?:^)?a (?:\b)+a (?:$|a)* ^\s$ ^(|a)+$
    ^(?:(?=a))*b ^(?:(?<=a)|\b){2}a ^()*\1a ^(?=(a))?\1b ^(?:(?=a)a)+$
"#;

const PIECES: &str = r"
    a a b é 1 _ - . ^ $ | ( ( ) ) ) (?: (?= (?! (?<= (?<! (?<n> [ [ [^ ] ] ] * + ? {2} {1,2} {0,} { } ,
    \d \D \w \W \s \S \b \B \- \. \\ \/ \] \n \t \0 \1 \2 \12 \k<n> \k \x61 \x6 \u00e9 \u \cJ \c \e \@ & ~
    a-z [a-b] [^a] [\w-] (a) (b|)
";

const TEXTS: &str = "|a|b|aa|ab|ba|aab|abab|A|1|12a|é|éa|aé|_|-|.|,|a-b.c|a b| |\n|a\n|\r|\t|\u{8}|\0|\u{11}|\
    \u{2028}|\u{feff}|\u{85}|\u{a0}|٣|αβ|漢|$|😀|😀😀|]|a]|[|{|}|{a}|a{,2}|a{1|\\|\\c|&|~|/|/a/|8|e|k|u|\
    x6|<a>|_@#:|12345-6789|ada@example.com|O'Neil Zoë";

fn ask_node(patterns: &[&str], texts: &[&str]) -> Vec<Value> {
    let mut input = tempfile::tempfile().unwrap();
    serde_json::to_writer(&mut input, &json!({"patterns": patterns, "texts": texts})).unwrap();
    input.rewind().unwrap();
    let mut node = Command::new(std::env::var("CLIENTS_NODE").as_deref().unwrap_or("node"));
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vendors/regexp.mjs")).stdin(input);
    let output = node.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
#[ignore = "external: needs Node 22"]
fn patterns_mean_what_they_do_in_node() {
    let runs = std::env::var("FUZZ_RUNS").map_or(400, |runs| runs.parse().unwrap());
    let (pieces, mut random) =
        (Vec::from_iter(PIECES.split_whitespace()), StdRng::seed_from_u64(1));
    let mut make_up = |_| -> String {
        (0..random.random_range(1..8)).map(|_| *pieces.choose(&mut random).unwrap()).collect()
    };
    let made_up: Vec<String> = (0..runs).map(&mut make_up).collect();
    let mut patterns = Vec::from_iter(WRITTEN.split_whitespace());
    // Without the flag, this would be a `u` twice.
    patterns.extend(made_up.iter().map(String::as_str).filter(|it| !it.contains(r"\u{")));
    let texts = Vec::from_iter(TEXTS.split('|'));

    let readings: Vec<_> = patterns.iter().map(|pattern| syntax::read(pattern).ok()).collect();
    let spelt =
        Vec::from_iter(readings.iter().map(|it| it.as_ref().map_or("(", |it| &it.standard)));
    let verdicts = ask_node(&patterns, &texts).into_iter().zip(ask_node(&spelt, &texts));
    let mut faults = Vec::new();
    for ((pattern, spelt), (theirs, respelt)) in patterns.iter().zip(&spelt).zip(verdicts) {
        if theirs.is_null() != respelt.is_null() || respelt["legacy"] == true {
            faults.push(format!("{pattern} is spelt {spelt}"));
        } else if !theirs.is_null() {
            faults.extend(compare(pattern, &texts, &theirs, &respelt).err());
        }
    }
    assert!(faults.is_empty(), "{} differ:\n{}", faults.len(), faults.join("\n"));
}

fn compare(pattern: &str, texts: &[&str], theirs: &Value, respelt: &Value) -> Result<(), String> {
    let compile = |source| Schema::compile(&source).map_err(|fault| format!("{pattern}: {fault}"));
    let on_values = compile(json!({"pattern": pattern}))?;
    let on_keys = compile(json!({"patternProperties": {pattern: false}}))?;
    for (at, &text) in texts.iter().enumerate() {
        // Without the flag, JavaScript sees two characters there, and V8 looks between them anyway.
        if text.contains('😀')
            && (theirs["legacy"] == true || !pattern.starts_with('^') || pattern.contains('|'))
        {
            continue;
        }
        let ours = [
            on_values.check(&text.into()).is_ok(),
            on_keys.check(&json!({text: 1})).is_err(),
            respelt["matches"][at] == true,
        ];
        if ours.iter().any(|&matches| theirs["matches"][at] != matches) {
            return Err(format!("{pattern} on {text:?} as a value, a key and respelt: {ours:?}"));
        }
    }
    Ok(())
}
