use bytes::Bytes;
use proptest::prelude::*;

use super::*;

/// The first file is the script.
fn assess(files: &[(&str, &str)]) -> Assessment {
    let all = files.iter().map(|(path, text)| (path.to_string(), Bytes::from(text.to_string())));
    Survey(&all.collect()).assess(files[0].0).unwrap()
}

#[track_caller]
fn check(files: &[(&str, &str)], expected: &str) {
    let found = assess(files).obstacles.join("; ");
    assert!(
        found.contains(expected) && found.is_empty() == expected.is_empty(),
        "{files:?}: {found}"
    );
}

#[test]
fn what_is_in_a_python_scripts_way() {
    for (source, expected) in [
        ("import os, json as j\nfrom xml.etree import (\n  ElementTree)\nimport requests", ""),
        ("\"\"\"\nimport numpy\n\"\"\"\n# import numpy\nx = 'os.system(1)'; y = \"\\\"\"", ""),
        ("import subprocess\nexcept subprocess.CalledProcessError: pass", ""),
        ("try:\n    import yaml\nexcept ImportError:\n    yaml = None\nexit(0)", ""),
        ("if TYPE_CHECKING:\n\timport numpy\nimport os", ""),
        ("try:\n    import yaml\nexcept ImportError:\n    sys.exit('pip install')", "not declare"),
        ("\u{feff}import numpy.linalg\r\n", "`numpy`, a native package"),
        ("def f():\n    import os, \\\n        docx", "`docx`, which it does not declare"),
        ("import subprocess\nsubprocess.run(['ls'])", "other programs (subprocess)"),
        ("t = threading.Thread(target=f)", "threads"),
        ("from multiprocessing import Pool", "other processes"),
        ("import ctypes", "cannot work in WebAssembly"),
    ] {
        check(&[("a.py", source)], expected);
    }
}

#[test]
fn a_scripts_own_modules_are_read_too() {
    let library = [("s/lib/__init__.py", "from . import b"), ("s/lib/b.py", "import cv2")];
    check(&[&[("s/a.py", "import lib")], &library[..]].concat(), "`cv2`");
    check(&[&[("s/a.py", "import os")], &library[..]].concat(), "");
    check(&[("s/a.py", "from core.x import y"), ("core/x.py", "import a")], "");
    check(&[("a.js", "require('./b')"), ("b.js", "import {\n x\n} from 'net';")], "`net`");
}

#[test]
fn other_languages() {
    check(&[("a.sh", "")], "a shell script");
    check(&[("scripts/run", "#!/usr/bin/env bash\n")], "a shell script");
    check(&[("scripts/run", "#!/usr/bin/env python3\r\n")], "");
    check(&[("a.ts", "")], "TypeScript");
    check(&[("a.md", "")], "not a script");
    check(
        &[("a.mjs", "import fs from 'node:fs/promises'\n// require('x')\nlog(\"from 'y'\")")],
        "",
    );
    check(&[("a.js", "const { exec } = require(\"child_process\")")], "other programs");
    check(&[("a.js", "import x from '@a/b'")], "the npm package `@a/b`");
}

#[test]
fn what_a_script_declares() {
    let declared =
        |files: &[(&str, &str)]| Vec::from_iter(assess(files).requirements.unwrap_or_default().0);
    let block = "\u{feff}# /// script\r\n# dependencies = [\r\n#  'b>=1', # why\r\n#\r\n#  \"a\"]\r\n# ///\r\n";
    let listed =
        ("requirements.txt", "\u{feff}c==1 \\\r\n  --hash=sha256:00\r\n\r\n-r s/more.txt # x");
    assert_eq!(declared(&[("s/a.py", block), listed]), ["a", "b>=1"]);
    let more = ("s/more.txt", "d; os_name == 'nt'\n-r ../requirements.txt");
    assert_eq!(declared(&[("s/a.py", ""), listed, more]), ["c==1", "d; os_name == 'nt'"]);
    assert!(declared(&[("s/a.py", ""), ("s/requirements.txt", "Requests"), listed]).is_empty());
    let dotted = ("requirements.txt", "backports.tarfile>=1.2");
    assert_eq!(declared(&[("a.py", ""), dotted]), [dotted.1]);

    let elsewhere = ["-e .", "--index-url https://a.test", "a @ https://a.test/a", "../a"];
    for line in elsewhere.into_iter().chain(["a.tar.gz", "a.WHL[b]", "a.tbz"]) {
        let files = [("a.py", "import x"), ("requirements.txt", line)];
        assert!(declared(&files).is_empty());
        check(&files, "only names and versions are fetched");
    }
    check(&[("a.py", "# /// script\n# dependencies = [\n# ///\nimport x")], "is not TOML");
}

#[test]
fn fetched_packages_settle_it() {
    let files = |script| [("main.py", script), ("requirements.txt", "a\nb")];
    check(&files("import a"), "run `skillhost build`");
    check(&files("import os"), "");
    let report = assess(&files("")).requirements.unwrap().report();
    let report = (&*report, r#"{"modules": ["a"], "native": {"b": "B"}, "pydantic": ["a"]}"#);
    let fetched = |script| [&files(script)[..], &[report]].concat();
    check(&fetched("import a"), "");
    check(&fetched("import b"), "B, a native package");
    assert_eq!(assess(&fetched("import a")).runner, Some(Runner::PythonWithPydantic));
    assert_eq!(assess(&fetched("import os")).runner, Some(Runner::Python));
}

proptest! {
    #[test]
    fn a_result_fits_its_limit_and_says_if_it_was_cut(
        streams in [("(?s).{0,9}", 0..400_usize), ("(?s).{0,9}", 0..400_usize)],
        files in prop::collection::btree_map(".{1,9}", prop::collection::vec(any::<u8>(), 0..900), 0..30),
        limit in 1_024..6_000_u64,
        pictures in 0..3_usize,
    ) {
        let texts = streams.map(|(text, times)| text.repeat(times));
        let [stdout, stderr] = texts.each_ref().map(|text| {
            let mut capture = Capture::new(limit);
            text.as_bytes().chunks(700).for_each(|chunk| capture.push(chunk));
            capture
        });
        let count = files.len();
        let files = files.into_iter().enumerate().map(|(index, (path, bytes))| {
            let head: &[u8] = if index < pictures { b"\x89PNG" } else { b"" };
            (path, Made::Bytes([head, &bytes].concat()))
        });
        let result = Finished { exit_code: 255, stdout, stderr, files: files.collect() }.into_result(limit);
        prop_assert!(result.to_string().len() as u64 <= limit);
        prop_assert!(has_failed(&result));
        prop_assert!(result.is_object() || crate::content::check(&mut result.clone()).is_ok());
        let result = result[0]["text"].as_str().map_or(result.clone(), |report| report.parse().unwrap());

        let is_cut = |key: &str| result["truncated"].as_array().is_some_and(|it| it.contains(&key.into()));
        for (key, text) in ["stdout", "stderr"].into_iter().zip(texts) {
            prop_assert_eq!(is_cut(key), result[key] != text);
        }
        let whole = result["files"].as_object().unwrap().values().filter(|it| it.get("omitted_bytes").is_none());
        prop_assert_eq!(is_cut("files"), whole.count() < count);
    }
}
