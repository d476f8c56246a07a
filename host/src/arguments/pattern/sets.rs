//! A matcher that the budget can stop at any character. No library's can be.
//!
//! It carries the set of positions that the pattern may have reached, so it never backtracks.

use std::collections::HashSet;

use fancy_regex::{Assertion, Expr, LookAround};
use regex_syntax::hir::{Class, HirKind};

use crate::arguments::budget::spend;

/// Enough that they share most of their work, and few enough to take little memory.
const STARTS_AT_ONCE: usize = 4096;

pub(super) enum Part {
    /// One character from these sorted ranges.
    Class(Vec<(char, char)>),
    /// A test of the characters before and after a position.
    Between(fn(Option<char>, Option<char>) -> bool),
    Sequence(Vec<Part>),
    Choice(Vec<Part>),
    Repeat {
        part: Box<Part>,
        min: usize,
        max: usize,
    },
    Look {
        part: Box<Part>,
        ahead: bool,
        wanted: bool,
    },
}

impl Part {
    /// `None` if positions are not all that it needs to know, as with a back-reference.
    pub(super) fn new(expr: &Expr) -> Option<Self> {
        let all = |exprs: &[Expr]| exprs.iter().map(Self::new).collect::<Option<Vec<_>>>();
        Some(match expr {
            Expr::Empty => Self::Sequence(Vec::new()),
            Expr::Any { newline: true, .. } => class("(?s:.)", false)?,
            Expr::Any { crlf, .. } => class(if *crlf { "[^\r\n]" } else { "." }, false)?,
            Expr::Delegate { inner, casei } => class(inner, *casei)?,
            Expr::Literal { val, casei } => {
                let one = |c: char| class(&regex_syntax::escape(&c.to_string()), *casei);
                Self::Sequence(val.chars().map(one).collect::<Option<_>>()?)
            }
            Expr::Assertion(assertion) => Self::Between(match assertion {
                Assertion::StartText => |before, _| before.is_none(),
                Assertion::EndText => |_, after| after.is_none(),
                Assertion::WordBoundary => |before, after| is_word(before) != is_word(after),
                Assertion::NotWordBoundary => |before, after| is_word(before) == is_word(after),
                _ => return None,
            }),
            Expr::Concat(exprs) => Self::Sequence(all(exprs)?),
            Expr::Alt(exprs) => Self::Choice(all(exprs)?),
            Expr::Group(expr) => Self::new(expr)?,
            Expr::Repeat { child, lo, hi, .. } => {
                Self::Repeat { part: Self::new(child)?.into(), min: *lo, max: *hi }
            }
            Expr::LookAround(expr, kind) => Self::Look {
                part: Self::new(expr)?.into(),
                ahead: matches!(kind, LookAround::LookAhead | LookAround::LookAheadNeg),
                wanted: matches!(kind, LookAround::LookAhead | LookAround::LookBehind),
            },
            _ => return None,
        })
    }

    pub(super) fn is_match(&self, text: &str) -> bool {
        let mut starts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
        loop {
            let some = Vec::from_iter(starts.by_ref().take(STARTS_AT_ONCE));
            if some.is_empty() || !spend(1) {
                return false;
            }
            if !self.ends(text, some, true).is_empty() {
                return true;
            }
        }
    }

    /// Where it can end if it starts at one of `places`. No place comes twice.
    fn ends(&self, text: &str, mut places: Vec<usize>, forwards: bool) -> Vec<usize> {
        if places.is_empty() || !spend(1 + places.len() as u64) {
            return Vec::new();
        }
        let before = |at: usize| text[..at].chars().next_back();
        let after = |at: usize| text[at..].chars().next();
        match self {
            Self::Class(ranges) => places.retain_mut(|at| {
                let Some(c) = (if forwards { after(*at) } else { before(*at) }) else {
                    return false;
                };
                *at = if forwards { *at + c.len_utf8() } else { *at - c.len_utf8() };
                let range = ranges.get(ranges.partition_point(|(_, last)| *last < c));
                range.is_some_and(|(first, _)| *first <= c)
            }),
            Self::Between(holds) => places.retain(|&at| holds(before(at), after(at))),
            Self::Look { part, ahead, wanted } => {
                places.retain(|&at| part.ends(text, vec![at], *ahead).is_empty() != *wanted);
            }
            Self::Sequence(parts) => {
                let step = |places, part: &Self| part.ends(text, places, forwards);
                places = match forwards {
                    true => parts.iter().fold(places, step),
                    false => parts.iter().rfold(places, step),
                };
            }
            Self::Choice(parts) => {
                let ends = parts.iter().flat_map(|part| part.ends(text, places.clone(), forwards));
                places = ends.collect();
                places.sort_unstable();
                places.dedup();
            }
            Self::Repeat { part, min, max } => {
                for _ in 0..*min {
                    places = part.ends(text, places, forwards);
                    if places.is_empty() {
                        return places;
                    }
                }
                // A place is first reached in the fewest rounds, so a later visit adds nothing.
                let mut seen: HashSet<usize> = places.iter().copied().collect();
                let mut newest = places.clone();
                for _ in *min..*max {
                    newest = part.ends(text, newest, forwards);
                    newest.retain(|&at| seen.insert(at));
                    if newest.is_empty() {
                        break;
                    }
                    places.extend(&newest);
                }
            }
        }
        places
    }
}

fn class(source: &str, ignore_case: bool) -> Option<Part> {
    let mut parser = regex_syntax::ParserBuilder::new().case_insensitive(ignore_case).build();
    Some(Part::Class(match parser.parse(source).ok()?.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().map(|range| (range.start(), range.end())).collect()
        }
        HirKind::Class(class) if class.is_empty() => Vec::new(),
        HirKind::Literal(literal) => {
            let only: char = str::from_utf8(&literal.0).ok()?.parse().ok()?;
            vec![(only, only)]
        }
        _ => return None,
    }))
}

fn is_word(c: Option<char>) -> bool {
    c.is_some_and(|c| c.is_ascii_alphanumeric() || c == '_')
}
