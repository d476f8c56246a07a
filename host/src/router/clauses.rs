//! Parts a description into what a skill is for, and what it says that it is not for.

/// What opens a clause. Of two that start at one place, the longer counts.
#[rustfmt::skip]
const OPENERS: &[&str] = &[
    "do not use", "don't use", "don’t use", "dont use", "never use", "avoid using", "not to use",
    "do not call", "don't call", "do not invoke", "don't invoke", "do not trigger", "don't trigger",
    "not for", "never for", "not be used", "not to be used", "not intended", "not meant",
    "not suitable", "not designed", "does not handle", "doesn't handle", "does not cover",
    "不要用", "不要使用", "不要调用", "请勿用", "请勿使用", "请勿调用", "請勿用", "請勿使用", "勿用",
    "不用于", "不用於", "不用来", "不可用于", "不能用于", "不得用于", "不应用于", "禁止用于",
    "不适用", "不適用", "不适合", "不適合", "不处理", "不负责", "不支持",
];
/// What may follow an opener, and belongs to it.
const LINKS: [&str; 3] = ["于", "於", "来"];
/// What turns back, within a sentence, to what the skill is for.
#[rustfmt::skip]
const RESUMERS: &[&str] = &[
    " but ", ", only ", ", use when", ", use for", ", use it ", "\nuse ", "\n\n",
    "而是", "，用于", "，适用", "，仅", "，只",
];
const ALTERNATIVES: [&str; 7] = [" or ", " nor ", ",", "\n-", "，", "、", "或"];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Clauses {
    pub purpose: String,
    /// One for each alternative: "not for refunds or returns" gives two.
    pub exclusions: Vec<String>,
}

pub(super) fn split(description: &str) -> Clauses {
    // Lowering only ASCII keeps every offset.
    let lower = description.to_ascii_lowercase();
    let mut clauses = Clauses::default();
    let mut done = 0;
    while let Some((start, opened)) = opener(&lower, done) {
        let end = clause_end(&lower, opened);
        let (mut before, mut clause) = (&description[done..start], &lower[opened..end]);
        if !clause.contains(char::is_alphanumeric) {
            // The subject came first, as in "查询物流时不要使用".
            let lead = before.trim_end_matches([' ', ',', '，']);
            let subject = lead.rsplit(|c| ends_sentence(c) || matches!(c, ',' | '，')).next();
            let from = lead.len() - subject.unwrap_or_default().len();
            (before, clause) = (&before[..from], &lower[done + from..start]);
        }
        clauses.purpose.push_str(before);
        let listed = ALTERNATIVES.iter().fold(clause.to_owned(), |it, or| it.replace(or, "\0"));
        let items = listed.split('\0').map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
        clauses.exclusions.extend(items.filter(|it| !it.is_empty()).map(str::to_owned));
        done = end;
    }
    clauses.purpose.push_str(&description[done..]);
    clauses
}

/// Where the next opener starts and ends.
fn opener(text: &str, from: usize) -> Option<(usize, usize)> {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    text[from..].match_indices(['d', 'n', 'a', '不', '请', '請', '勿', '禁']).find_map(|(at, _)| {
        let (before, here) = text.split_at(from + at);
        if here.starts_with(is_letter) && before.ends_with(is_letter) {
            return None;
        }
        let rest =
            OPENERS.iter().filter_map(|it| here.strip_prefix(it)).min_by_key(|it| it.len())?;
        let cuts_a_word = here.starts_with(is_letter) && rest.starts_with(is_letter);
        if cuts_a_word || here.starts_with("not for profit") {
            return None;
        }
        let rest = LINKS.iter().find_map(|link| rest.strip_prefix(link)).unwrap_or(rest);
        Some((before.len(), text.len() - rest.len()))
    })
}

fn clause_end(text: &str, from: usize) -> usize {
    let mut depth = 0;
    let end = text[from..].char_indices().find(|&(at, c)| {
        let (before, here) = text.split_at(from + at);
        depth += i32::from(matches!(c, '(' | '（')) - i32::from(matches!(c, ')' | '）'));
        let is_inner_dot = c == '.'
            && (here[1..].starts_with(|c: char| c.is_ascii_alphanumeric())
                || ["e.g", "i.e", " vs"].iter().any(|it| before.ends_with(it)));
        depth < 0
            || depth == 0 && ends_sentence(c) && !is_inner_dot
            || RESUMERS.iter().any(|it| here.starts_with(it))
    });
    end.map_or(text.len(), |(at, _)| from + at)
}

fn ends_sentence(c: char) -> bool {
    matches!(c, '.' | ';' | '!' | '?' | '。' | '；' | '！' | '？')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses() {
        for (description, purpose, exclusions) in [
            ("Refund. Do NOT use for a or b. Quick.", "Refund. . Quick.", &["for a", "b"][..]),
            ("Refund (not for a, e.g. v1.2) now", "Refund () now", &["a", "e.g. v1.2"]),
            ("Not for a but for b", " but for b", &["a"]),
            ("X. Don’t use for:\n- a\n- b\nUse for c", "X. \nUse for c", &["for", "a", "b"]),
            (
                "Not formatted, not for profit, knot for",
                "Not formatted, not for profit, knot for",
                &[],
            ),
            ("退款。不要用于物流、发票或投诉。很快", "退款。。很快", &["物流", "发票", "投诉"]),
            ("退款，查询物流时请勿使用。", "退款，。", &["查询物流时"]),
        ] {
            let clauses = split(description);
            assert_eq!(clauses.purpose, purpose);
            assert_eq!(clauses.exclusions, exclusions);
        }
    }
}
