//! Finds secrets in what a service sends back, however it spells them.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::spelling::{Encoding, Text, may_start_escape};

/// A shorter secret's base64, or its lower case, would turn up in innocent text.
const MIN_DISTINCTIVE_BYTES: usize = 8;

/// Replaces each echo with its stand-in. No position is read further than the longest secret
/// reaches, so for given secrets the time is linear in the text.
pub(super) struct Echoes {
    needles: Vec<Needle>,
    /// The units below 256 at which an echo can start.
    starts: [bool; 256],
}

struct Needle {
    text: String,
    stand_in: String,
    /// The codes that its first character can start with.
    first: [u32; 3],
}

impl Echoes {
    /// Takes each secret with its stand-in.
    pub fn new<'a>(secrets: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self::of(secrets.into_iter().flat_map(|(secret, stand_in)| {
            forms(secret).into_iter().map(move |form| (form, stand_in))
        }))
    }

    pub fn and(self, other: Self) -> Self {
        let needles = self.needles.iter().chain(&other.needles);
        Self::of(needles.map(|it| (it.text.clone(), &*it.stand_in)))
    }

    /// For the names of headers, which lose their case on the way.
    pub fn in_lower_case(&self) -> Self {
        Self::of(self.needles.iter().map(|Needle { text, stand_in, .. }| {
            let distinctive = text.len() >= MIN_DISTINCTIVE_BYTES;
            (if distinctive { text.to_ascii_lowercase() } else { text.clone() }, &**stand_in)
        }))
    }

    fn of<'a>(forms: impl Iterator<Item = (String, &'a str)>) -> Self {
        let needles = forms.filter_map(|(text, stand_in)| {
            let (byte, unit) = (text.bytes().next()?, text.encode_utf16().next()?);
            let first = [text.chars().next()?.into(), byte.into(), unit.into()];
            Some(Needle { text, stand_in: stand_in.to_owned(), first })
        });
        let needles: Vec<_> = needles.collect();
        let mut starts = std::array::from_fn(|unit| may_start_escape(unit as u32));
        for code in needles.iter().flat_map(|needle| needle.first).filter(|code| *code < 256) {
            starts[code as usize] = true;
        }
        Self { needles, starts }
    }

    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    /// It trusts no declared charset, since the guest need not either.
    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        // In UTF-16, half of each ASCII character is zero.
        let may_be_wide = memchr::memchr(0, bytes).is_some()
            || self.needles.iter().any(|needle| !needle.text.is_ascii());
        let mut encodings = [Encoding::Bytes, Encoding::Utf16Le, Encoding::Utf16Be];
        // Off by one byte, either order finds the other's ASCII, but would split a wider neighbour.
        if bytes.starts_with(&[0xfe, 0xff]) || bytes.starts_with(&[0]) {
            encodings.swap(1, 2);
        }
        let encodings = &encodings[..if may_be_wide { 3 } else { 1 }];
        encodings.iter().fold(bytes.into(), |bytes: Cow<'a, [u8]>, &encoding| {
            self.replace(Text { bytes: &bytes, encoding }).map_or(bytes, Cow::Owned)
        })
    }

    fn replace(&self, text: Text<'_>) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        let (mut copied, mut at) = (0, 0);
        let mut codes = Vec::new();
        while let Some((unit, _)) = text.unit(at) {
            let may_start = self.starts.get(unit as usize).is_none_or(|starts| *starts);
            match may_start.then(|| self.longest(text, at, &mut codes)).flatten() {
                Some((end, needle)) => {
                    out.extend(&text.bytes[copied..at]);
                    text.encoding.write(&needle.stand_in, &mut out);
                    (copied, at) = (end, end);
                }
                None => at += 1,
            }
        }
        (copied > 0).then(|| {
            out.extend(&text.bytes[copied..]);
            out
        })
    }

    /// The longest echo that starts at `at`, with its end. `codes` is scratch space.
    fn longest(&self, text: Text<'_>, at: usize, codes: &mut Vec<u32>) -> Option<(usize, &Needle)> {
        codes.clear();
        text.readings(at, &mut |code, _| {
            if !codes.contains(&code) {
                codes.push(code);
            }
        });
        let begun = self.needles.iter().filter(|it| it.first.iter().any(|it| codes.contains(it)));
        begun.filter_map(|it| Some((it.end(text, at)?, it))).max_by_key(|(end, _)| *end)
    }
}

impl Needle {
    /// Follows all readings side by side, so an ambiguous text causes no backtracking.
    fn end(&self, text: Text<'_>, at: usize) -> Option<usize> {
        let mut ends = vec![at];
        for letter in self.text.chars() {
            let mut next = follow(text, &ends, letter.into());
            if !letter.is_ascii() {
                let mut spelt_as = |codes: &mut dyn Iterator<Item = u32>| {
                    next.extend(codes.fold(ends.clone(), |ends, code| follow(text, &ends, code)));
                };
                spelt_as(&mut letter.encode_utf8(&mut [0; 4]).bytes().map(u32::from));
                spelt_as(&mut letter.encode_utf16(&mut [0; 2]).iter().map(|it| u32::from(*it)));
            }
            if next.is_empty() {
                return None;
            }
            ends = next;
        }
        ends.into_iter().max()
    }
}

/// Where the text goes on after `wanted`, from any of `starts`.
fn follow(text: Text<'_>, starts: &[usize], wanted: u32) -> Vec<usize> {
    let mut ends = Vec::new();
    for &at in starts {
        text.readings(at, &mut |code, end| {
            if code == wanted && !ends.contains(&end) {
                ends.push(end);
            }
        });
    }
    ends
}

/// What a service may make of a secret as a whole, before it escapes any character.
fn forms(secret: &str) -> Vec<String> {
    // Servers trim the values of headers.
    let mut forms = vec![secret.to_owned(), secret.trim().to_owned()];
    if secret.len() >= MIN_DISTINCTIVE_BYTES {
        for offset in 0..3 {
            let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
            // The digits at either end also hold bits of whatever surrounds the secret.
            let own = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
            let alphabets = [STANDARD_NO_PAD.encode(&shifted), URL_SAFE_NO_PAD.encode(&shifted)];
            forms.extend(alphabets.map(|digits| digits[own.clone()].to_owned()));
        }
    }
    forms.dedup();
    forms
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::{STANDARD, URL_SAFE};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn scrub(secret: &str, text: &str) -> String {
        Echoes::new([(secret, "KEY")]).text(text)
    }

    #[test]
    fn each_spelling_is_found() {
        for (secret, echoes) in [
            ("a+b", r"a+b a\u002Bb a\u002bb a\\u002Bb a\\\\u002bb a\x2bb \u0061+\u0062 a%u002Bb"),
            ("a+b", "a%2Bb a%2bb a%252Bb %61%2B%62 a%5Cu002Bb"),
            ("a+b", "a&#43;b a&#x2B;b a&#X002b;b a&plus;b a&amp;#43;b a%26%2343%3Bb"),
            ("a+b", r"a\u0026#43;b"),
            ("/a/", r"\/a\/ \\\/a\\\/ %2Fa\/ &sol;a%5C%2F"),
            ("a\"\\", r#"a\"\\ a\\\"\\\\ a&quot;\ a\&quot;%5C"#),
            ("a b\n", r"a+b\n a%20b%0A a%2Bb\\n a+b"),
            ("é😀", r"é😀 \u00e9\uD83D\uDE00 %C3%A9%f0%9f%98%80 &eacute;&#128512; \xe9\U0001F600"),
            ("é", r"Ã© \u00c3\u00a9 %E9"),
            (r"%41&lt;\n+", r"%41&lt;\n+ %2541&amp;lt;\\n\u002B %41&lt;\n%2B"),
        ] {
            for echo in echoes.split(' ') {
                assert_eq!(scrub(secret, &format!("<{echo}>")), "<KEY>", "{echo}");
            }
        }
    }

    #[test]
    fn neighbours_neither_hide_an_echo_nor_change() {
        for (secret, text, expected) in [
            ("41+", "100%41%2B", "100%KEY"),
            ("n+", r"C:\n\u002B", r"C:\KEY"),
            ("aab", "aaab aab", "aKEY KEY"),
            ("a+b", r"a b a%2Cb A+B a\u002 a&#43", r"a b a%2Cb A+B a\u002 a&#43"),
            ("", "untouched", "untouched"),
        ] {
            assert_eq!(scrub(secret, text), expected);
        }
        assert_eq!(Echoes::new([("key", "1"), ("key-2", "2")]).text("key%2D2 key"), "2 1");
    }

    #[test]
    fn base64_is_found_at_any_alignment_in_either_alphabet() {
        let secret = "sk?>~live?>~7f3a";
        for (before, after) in [("", ""), ("a", "z"), ("ab", "yz"), ("abc", "")] {
            let text = format!("{before}{secret}{after}");
            let standard = STANDARD.encode(&text);
            for echo in [URL_SAFE.encode(&text), standard.replace('+', r"\u002B"), standard] {
                let scrubbed = scrub(secret, &echo);
                assert!(scrubbed.contains("KEY") && scrubbed.len() < 14, "{scrubbed}");
            }
        }
        assert_eq!(scrub("abc", "YWJj"), "YWJj");
    }

    #[test]
    fn a_long_ambiguous_run_causes_no_backtracking() {
        let run = "\\".repeat(60);
        let secret = format!("a{run}b");
        assert_eq!(scrub(&secret, &format!("a{run}{run}c")), format!("a{run}{run}c"));
        assert_eq!(scrub(&secret, &format!("a{run}{run}b")), "KEY");
    }

    fn spell(letter: char, way: u8) -> String {
        let text = letter.to_string();
        match way {
            0 => text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect(),
            1 => text.encode_utf16().map(|unit| format!("\\\\u{unit:04x}")).collect(),
            2 => text.bytes().map(|byte| format!("%{byte:02x}")).collect(),
            3 => format!("&#{};", u32::from(letter)),
            4 => format!("&amp;#x{:X};", u32::from(letter)),
            _ => text,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_mixture_is_found_in_any_encoding(
            letters in prop::collection::vec(
                (prop::sample::select(Vec::from_iter("ab25u+/\\%&#;\"é退😀".chars())), 0..8u8),
                4..16,
            ),
        ) {
            let secret: String = letters.iter().map(|(letter, _)| letter).collect();
            let echo: String = letters.iter().map(|&(letter, way)| spell(letter, way)).collect();
            for encoding in [Encoding::Bytes, Encoding::Utf16Le, Encoding::Utf16Be] {
                let [mut text, mut expected] = [Vec::new(), Vec::new()];
                encoding.write(&format!("\u{feff}<{echo}款"), &mut text);
                encoding.write("\u{feff}<KEY款", &mut expected);
                prop_assert_eq!(Echoes::new([(&*secret, "KEY")]).bytes(&text), expected);
            }
        }
    }
}
