//! Reading a pattern as JavaScript does, and spelling it so that other engines read the same.
//!
//! The grammar is that of the `u` flag, as JSON Schema asks. What that flag refuses, such as `\-`
//! or `[\w-.]`, means what it does without the flag (ECMA-262, Annex B).

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

/// The characters that need a backslash to stand for themselves.
pub(in crate::arguments) const SYNTAX: &str = r"^$\.*+?()[]{}|";
const ANY: &str = r"[\s\S]";
const NOTHING: &str = r"[^\s\S]";
const NOT_A_BREAK: &str = r"[^\n\r\u2028\u2029]";
/// No text holds one, and Rust's engines refuse to name them.
const SURROGATES: RangeInclusive<u32> = 0xD800..=0xDFFF;
/// V8 takes any larger count for this one.
const MAX_COUNT: u32 = i32::MAX as u32;
/// As deep as the engines go. With the next limit, it keeps reading linear.
const MAX_NESTING: usize = 250;
/// How many groups, in different alternatives, may share a name that is referred to.
const MAX_NAMESAKES: usize = 16;

/// Why a pattern is not JavaScript's.
pub(in crate::arguments) type Fault = &'static str;

#[derive(Default)]
pub(in crate::arguments) struct Reading {
    /// Valid under the `u` flag, and as it was written wherever that was plain enough.
    pub standard: String,
    /// Whether Python's `re` or Rust's `regex` would refuse it. Vendors and clients use both.
    pub is_exotic: bool,
    /// Whether Python, where `\w` and the like cover every script, may miss a text that matches.
    pub leans_on_ascii: bool,
    /// Something that is plain text here, and has a meaning in other dialects.
    pub false_friend: Option<String>,
}

pub(in crate::arguments) fn read(pattern: &str) -> Result<Reading, Fault> {
    let mut parser = Parser {
        rest: pattern,
        captures: Captures::of(pattern),
        width: 0,
        open: Vec::new(),
        flags: Flags::default(),
        out: Reading::default(),
    };
    let mut last = None;
    while let Some(c) = parser.rest.chars().next() {
        last = match parser.quantifier()? {
            Some(quantifier) => {
                parser.repeat(last.ok_or("a quantifier has nothing to repeat")?, &quantifier);
                None
            }
            None => parser.term(c)?,
        };
    }
    if parser.open.is_empty() { Ok(parser.out) } else { Err("a `(` is not closed") }
}

/// A [`Reading::standard`] with `\b` and `\B` spelt out, since to Rust a word is of any script.
pub(in crate::arguments) fn without_boundaries(standard: &str) -> String {
    let parts = standard.split(r"\\").map(|part| {
        part.replace(r"\b", r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))")
            .replace(r"\B", r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))")
    });
    parts.collect::<Vec<_>>().join(r"\\")
}

/// A pattern's capturing groups. What `\2` and `\k` mean depends on groups that come later.
#[derive(Default)]
struct Captures<'a> {
    count: usize,
    named: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Captures<'a> {
    fn of(pattern: &'a str) -> Self {
        let (mut found, mut in_class, mut chars) = (Self::default(), false, pattern.chars());
        while let Some(c) = chars.next() {
            match c {
                '\\' => _ = chars.next(),
                '[' | ']' => in_class = c == '[',
                '(' if !in_class => match chars.as_str().strip_prefix('?').map(angled) {
                    None => found.count += 1,
                    Some(Some((name, _))) => {
                        found.count += 1;
                        found.named.entry(name).or_default().push(found.count);
                    }
                    Some(None) => {}
                },
                _ => {}
            }
        }
        found
    }
}

/// The name in a leading `<name>`, and what follows.
fn angled(text: &str) -> Option<(&str, &str)> {
    let (name, rest) =
        leading(text.strip_prefix('<')?, |c| c.is_alphanumeric() || "_$".contains(c));
    name.chars().next().filter(|first| !first.is_ascii_digit())?;
    Some((name, rest.strip_prefix('>')?))
}

fn leading(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}

fn digits(text: &str) -> (&str, &str) {
    leading(text, |c| c.is_ascii_digit())
}

/// The value of exactly `length` leading hexadecimal digits, and what follows.
fn hexadecimal(text: &str, length: usize) -> Option<(u32, &str)> {
    let (code, rest) = text.split_at_checked(length)?;
    let is_plain = code.chars().all(|c| c.is_ascii_hexdigit());
    Some((u32::from_str_radix(code, 16).ok().filter(|_| is_plain)?, rest))
}

struct Parser<'a> {
    rest: &'a str,
    captures: Captures<'a>,
    /// How many atoms so far may match some text, leaving out those in closed look-arounds.
    width: usize,
    open: Vec<Group>,
    flags: Flags,
    out: Reading,
}

/// What `(?s:…)` and `(?m:…)` have set. `i` is left to the engine.
#[derive(Clone, Copy, Default)]
struct Flags {
    dot_all: bool,
    multiline: bool,
}

struct Group {
    opening: &'static str,
    /// Where it starts in the output.
    start: usize,
    outer_width: usize,
    outer_flags: Flags,
}

#[derive(Clone, Copy)]
enum Repeatable {
    Atom,
    /// A group that matches no text, with where it starts in the output.
    Assertion(usize),
}

enum Atom<'a> {
    Char(Char<'a>),
    /// `\d`, `\p{L}` and the like.
    Set(&'a str),
}

#[derive(Clone, Copy)]
struct Char<'a> {
    code: u32,
    /// As it was written, if every engine reads that alike.
    spelling: Option<&'a str>,
}

impl Char<'_> {
    fn new(code: impl Into<u32>) -> Self {
        Self { code: code.into(), spelling: None }
    }

    /// `special` is what needs a backslash here.
    fn write(self, special: &str, out: &mut String) {
        match (self.spelling, char::from_u32(self.code)) {
            (_, None) => out.push_str(NOTHING),
            (Some(spelling), _) => out.push_str(spelling),
            (_, Some(c)) if special.contains(c) => out.extend(['\\', c]),
            (_, Some(c)) if c.is_control() => _ = write!(out, r"\x{:02x}", self.code),
            (_, Some(c)) => out.push(c),
        }
    }
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn push(&mut self, text: &str) {
        self.out.standard.push_str(text);
    }

    fn quantifier(&mut self) -> Result<Option<String>, Fault> {
        let mut text = match ["*", "+", "?"].into_iter().find(|it| self.eat(it)) {
            Some(sign) => sign.to_owned(),
            None => {
                let Some((min, rest)) = self.rest.strip_prefix('{').map(digits) else {
                    return Ok(None);
                };
                let (max, rest) = rest.strip_prefix(',').map_or((min, rest), digits);
                let Some(rest) = rest.strip_prefix('}').filter(|_| !min.is_empty()) else {
                    return Ok(None);
                };
                self.rest = rest;
                let count = |text: &str| text.parse().unwrap_or(MAX_COUNT).min(MAX_COUNT);
                match (count(min), count(max)) {
                    (min, MAX_COUNT) => format!("{{{min},}}"),
                    (min, max) if min == max => format!("{{{min}}}"),
                    (min, max) if min < max => format!("{{{min},{max}}}"),
                    _ => return Err("the numbers in `{}` are out of order"),
                }
            }
        };
        text.extend(self.eat("?").then_some('?'));
        Ok(Some(text))
    }

    fn repeat(&mut self, last: Repeatable, quantifier: &str) {
        match last {
            Repeatable::Atom => self.push(quantifier),
            // A round that matches no text is made only if it must be. The groups keep their numbers.
            Repeatable::Assertion(start)
                if ["*", "?", "{0"].iter().any(|it| quantifier.starts_with(it)) =>
            {
                self.out.standard.insert_str(start, &format!("(?:|{NOTHING}"));
                self.push(")");
            }
            Repeatable::Assertion(_) => {}
        }
    }

    /// Reads what starts with `c`.
    fn term(&mut self, c: char) -> Result<Option<Repeatable>, Fault> {
        let start = self.rest;
        self.rest = &start[c.len_utf8()..];
        match c {
            '(' => self.open()?,
            ')' => return self.close(),
            '^' if self.flags.multiline => self.push(&format!("(?<!{NOT_A_BREAK})")),
            '$' if self.flags.multiline => self.push(&format!("(?!{NOT_A_BREAK})")),
            '^' | '$' | '|' => self.push(&start[..1]),
            '\\' if self.eat("b") || self.eat("B") => {
                self.out.leans_on_ascii = true;
                self.push(&start[..2]);
            }
            _ => {
                self.rest = start;
                self.atom()?;
                self.width += 1;
                return Ok(Some(Repeatable::Atom));
            }
        }
        Ok(None)
    }

    fn open(&mut self) -> Result<(), Fault> {
        if self.open.len() == MAX_NESTING {
            return Err("it nests too deeply");
        }
        let outer_flags = self.flags;
        let plain = ["(?:", "(?=", "(?!", "(?<=", "(?<!"].into_iter().find(|it| self.eat(&it[1..]));
        let opening = match plain {
            Some(opening) => opening,
            None if !self.eat("?") => "(",
            None if let Some((_, rest)) = angled(self.rest) => {
                self.rest = rest;
                "("
            }
            None => self.modifiers()?,
        };
        let start = self.out.standard.len();
        self.open.push(Group { opening, start, outer_width: self.width, outer_flags });
        self.out.is_exotic |= opening.ends_with(['=', '!']);
        self.push(opening);
        Ok(())
    }

    fn close(&mut self) -> Result<Option<Repeatable>, Fault> {
        let group = self.open.pop().ok_or("a `)` closes nothing")?;
        self.push(")");
        self.flags = group.outer_flags;
        if group.opening.ends_with(['=', '!']) {
            self.width = group.outer_width;
        }
        Ok(match group.opening {
            "(?<=" | "(?<!" => None,
            _ if self.width == group.outer_width => Some(Repeatable::Assertion(group.start)),
            _ => Some(Repeatable::Atom),
        })
    }

    fn modifiers(&mut self) -> Result<&'static str, Fault> {
        let (letters, rest) = leading(self.rest, |c| "ims-".contains(c));
        self.rest = rest.strip_prefix(':').ok_or("a group starts with an unknown `(?`")?;
        let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
        let set = |letter, was: bool| on.contains(letter) || was && !off.contains(letter);
        let Flags { dot_all, multiline } = self.flags;
        self.flags = Flags { dot_all: set('s', dot_all), multiline: set('m', multiline) };
        self.out.is_exotic = true;
        Ok(match (on.contains('i'), off.contains('i')) {
            (true, _) => "(?i:",
            (_, true) => "(?-i:",
            _ => "(?:",
        })
    }

    fn atom(&mut self) -> Result<(), Fault> {
        if self.eat(".") {
            self.push(if self.flags.dot_all { ANY } else { "." });
        } else if self.eat("[") {
            self.class()?;
        } else if let Some(numbers) = self.back_reference()? {
            // Of groups that share a name, all but one are unset, and so match as empty.
            let each: Vec<_> = numbers.iter().map(|number| format!(r"\{number}")).collect();
            self.out.is_exotic = true;
            self.push(&format!("(?:{})", each.concat()));
        } else {
            if let Some(rest) = self.rest.strip_prefix('{')
                && let (counts, rest) = leading(rest, |c| c.is_ascii_digit() || ", ".contains(c))
                && rest.starts_with('}')
                && counts.contains(|c: char| c.is_ascii_digit())
            {
                self.out.false_friend = Some(format!("{{{counts}}}"));
            }
            match self.character(false)? {
                Atom::Char(char) => char.write(SYNTAX, &mut self.out.standard),
                Atom::Set(set) => self.push(set),
            }
        }
        Ok(())
    }

    /// The numbers of the groups that a leading `\1` or `\k<name>` refers to.
    fn back_reference(&mut self) -> Result<Option<Vec<usize>>, Fault> {
        let Some(escaped) = self.rest.strip_prefix('\\') else { return Ok(None) };
        if let (number, rest) = digits(escaped)
            && let Ok(number) = number.parse::<usize>()
            && !escaped.starts_with('0')
            && number <= self.captures.count
        {
            self.rest = rest;
            return Ok(Some(vec![number]));
        }
        let named = &self.captures.named;
        let Some(rest) = escaped.strip_prefix('k').filter(|_| !named.is_empty()) else {
            return Ok(None);
        };
        let (name, rest) = angled(rest).unwrap_or_default();
        let numbers = named.get(name).filter(|numbers| numbers.len() <= MAX_NAMESAKES);
        self.rest = rest;
        Ok(Some(numbers.ok_or(r"a `\k` names no group, or too many")?.clone()))
    }

    fn class(&mut self) -> Result<(), Fault> {
        let negated = self.eat("^");
        let mut members = String::new();
        while !self.eat("]") {
            if let Some(rest) = self.rest.strip_prefix("[:")
                && let (name, rest) = leading(rest, |c| c.is_ascii_lowercase())
                && rest.starts_with(":]")
            {
                self.out.false_friend = Some(format!("[:{name}:]"));
            }
            let is_bare_hyphen = self.rest.starts_with('-');
            let first = self.character(true)?;
            let is_range = !self.rest.starts_with("-]") && self.eat("-");
            let atoms = match (first, is_range.then(|| self.character(true)).transpose()?) {
                (Atom::Char(low), Some(Atom::Char(high))) => {
                    write_range(low, high, &mut members)?;
                    continue;
                }
                // A set can't bound a range, so the hyphen is one more member.
                (first, Some(last)) => vec![first, Atom::Char(Char::new('-')), last],
                _ if is_bare_hyphen && (members.is_empty() || self.rest.starts_with(']')) => {
                    members.push('-');
                    continue;
                }
                (first, None) => vec![first],
            };
            for atom in atoms {
                match atom {
                    Atom::Char(char) => write_member(char, &mut members),
                    Atom::Set(set) => {
                        self.out.leans_on_ascii |= negated;
                        members.push_str(set);
                    }
                }
            }
        }
        match (members.is_empty(), negated) {
            (true, true) => self.push(ANY),
            (true, false) => self.push(NOTHING),
            (false, true) => self.push(&format!("[^{members}]")),
            (false, false) => self.push(&format!("[{members}]")),
        }
        Ok(())
    }

    /// One character, or an escape that stands for one or for a set of them.
    fn character(&mut self, in_class: bool) -> Result<Atom<'a>, Fault> {
        let start = self.rest;
        let mut chars = start.chars();
        let first = chars.next().ok_or("a `[` is not closed")?;
        self.rest = chars.as_str();
        if first != '\\' {
            return Ok(Atom::Char(Char::new(first)));
        }
        let c = chars.next().ok_or(r"it ends with a `\`")?;
        let after = chars.as_str();
        let is_control =
            |c: char| c.is_ascii_alphabetic() || in_class && (c.is_ascii_digit() || c == '_');
        let (code, rest, is_plain) = match c {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => {
                self.out.leans_on_ascii |= !"dw".contains(c);
                self.rest = after;
                return Ok(Atom::Set(&start[..2]));
            }
            'p' | 'P' if let Some((name, rest)) = braced(after) => {
                self.out.is_exotic = true;
                self.rest = rest;
                return Ok(match name.rsplit('=').next() {
                    Some("Cs" | "Surrogate") if c == 'p' => Atom::Char(Char::new(0xD800_u32)),
                    Some("Cs" | "Surrogate") => Atom::Set(r"\p{Any}"),
                    _ => Atom::Set(&start[..start.len() - rest.len()]),
                });
            }
            _ if is_rusts(c, after) => return Err(r"it has an escape like `\A`, `\z` or `\pL`"),
            _ if let Some(at) = "tnvfr".find(c) => (0x09 + at as u32, after, true),
            'b' => (0x08, after, false),
            'c' if after.starts_with(is_control) => {
                (u32::from(after.as_bytes()[0] % 32), &after[1..], false)
            }
            // The backslash stands for itself, and the `c` is read next.
            'c' => ('\\'.into(), self.rest, false),
            '0'..='7' => {
                let (code, rest) = octal(self.rest);
                (code, rest, false)
            }
            'x' if let Some((code, rest)) = hexadecimal(after, 2) => (code, rest, true),
            'u' if let Some((code, rest)) = unicode(after) => {
                (code, rest, after.len() - rest.len() == 4 && !after.starts_with('{'))
            }
            _ => {
                if c.is_ascii_alphabetic() {
                    self.out.false_friend = Some(format!(r"\{c}"));
                }
                (c.into(), after, SYNTAX.contains(c) || c == '/' || in_class && c == '-')
            }
        };
        self.rest = rest;
        let spelling = is_plain.then(|| &start[..start.len() - rest.len()]);
        Ok(Atom::Char(Char { code, spelling }))
    }
}

/// Whether `\c` is an escape of Rust's. The `u` flag refuses those, and nobody means the letter.
fn is_rusts(c: char, after: &str) -> bool {
    match c {
        'A' | 'z' => true,
        'p' | 'P' => after.starts_with(['C', 'L', 'M', 'N', 'P', 'S', 'Z']),
        'x' => braced(after).is_some(),
        'U' => hexadecimal(after, 8).is_some(),
        _ => false,
    }
}

/// What is in a leading `{…}`, and what follows.
fn braced(text: &str) -> Option<(&str, &str)> {
    let is_inner = |c: char| c.is_ascii_alphanumeric() || "_=:-! ".contains(c);
    let (inner, rest) = leading(text.strip_prefix('{')?, is_inner);
    Some((inner, rest.strip_prefix('}').filter(|_| !inner.is_empty())?))
}

/// Up to three leading digits, as long as they make one byte.
fn octal(text: &str) -> (u32, &str) {
    let longest = (1..=3).rev().find_map(|length| {
        let (code, rest) = text.split_at_checked(length)?;
        Some((u8::from_str_radix(code, 8).ok()?.into(), rest))
    });
    longest.unwrap_or((0, text))
}

/// What follows a `\u`: `{1F600}`, `00e9`, or both halves of a pair.
fn unicode(text: &str) -> Option<(u32, &str)> {
    if let Some((inner, rest)) = braced(text) {
        let (code, _) = hexadecimal(inner, inner.len())?;
        return (code <= char::MAX.into()).then_some((code, rest));
    }
    let (high, rest) = hexadecimal(text, 4)?;
    match (high, rest.strip_prefix(r"\u").and_then(|rest| hexadecimal(rest, 4))) {
        (0xD800..=0xDBFF, Some((low @ 0xDC00..=0xDFFF, rest))) => {
            Some((0x1_0000 + ((high - 0xD800) << 10) + (low - 0xDC00), rest))
        }
        _ => Some((high, rest)),
    }
}

fn write_member(char: Char<'_>, members: &mut String) {
    if !SURROGATES.contains(&char.code) {
        char.write(if members.is_empty() { r"\[]-^" } else { r"\[]-" }, members);
    }
}

fn write_range(mut low: Char<'_>, mut high: Char<'_>, members: &mut String) -> Result<(), Fault> {
    if low.code > high.code {
        return Err("a range in `[]` is out of order");
    }
    if SURROGATES.contains(&low.code) {
        low = Char { code: 0xE000, spelling: Some(r"\uE000") };
    }
    if SURROGATES.contains(&high.code) {
        high = Char { code: 0xD7FF, spelling: Some(r"\uD7FF") };
    }
    if low.code <= high.code {
        write_member(low, members);
        members.push('-');
        write_member(high, members);
    }
    Ok(())
}
