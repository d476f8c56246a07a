//! Finds the text that YAML takes for a comment, and its author hardly did.

use std::collections::BTreeMap;
use std::path::Path;

use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::problem::Problem;
use crate::text;

/// A warning for each unquoted value that a `#` cuts short, as in `Post to the #alerts channel`.
pub(crate) fn cut_values(file: &Path, text: &str) -> Vec<Problem> {
    // Only the last value of a line can meet a comment.
    let mut last = BTreeMap::new();
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        if let Event::Scalar(value, ScalarStyle::Plain, ..) = event {
            let end = if value.is_empty() { span.start } else { span.end };
            last.insert(end.line(), (value, end.col()));
        }
    }
    let cuts = (1..).zip(text.lines()).filter_map(|(number, line)| {
        let (value, column) = last.get(&number)?;
        let end = match value.is_empty() {
            true => line.find(" #")?,
            false => line.char_indices().nth(*column)?.0,
        };
        let comment = line[end..].strip_prefix(" #").filter(|it| continues(value, it))?;
        let message = format!(
            "`#{}` is read as a comment, so the value ends before it; put the value in quotes or, \
             for a comment, two spaces before the `#`",
            text::truncate(comment.trim_end(), 40)
        );
        (!line[..end].ends_with(' ')).then(|| Problem::warning(file, Some(number), message))
    });
    cuts.collect()
}

/// Whether what follows a `#` reads as more of `value`: `#alerts`, or `the # of seats`.
fn continues(value: &str, comment: &str) -> bool {
    match comment.starts_with(char::is_whitespace) {
        true => value.contains(' ') && !value.ends_with(['.', '!', '?', '。']),
        false => !comment.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_told_from_a_comment() {
        for (text, lines) in [
            ("a: Post to the #alerts channel", &[1][..]),
            ("a: 1\r\nb: 发到 #告警\r\nc: Order #12\r\n", &[2, 3]),
            ("a: Count the # of seats", &[1]),
            ("a: Two\n  lines #here\n", &[2]),
            ("a: #fff\nb: 1", &[1]),
            ("a:\n  - #alerts\n  - see #12\nb: 1", &[2, 3]),
            ("a: 'Post to #alerts'\nb: >\n  Post to #alerts\nc: C# and a#b", &[]),
            ("#a: 1\na: Refund an order. # reword\nb: 5s # slow\nc: x y  #why\nd:  #e", &[]),
            ("a: #why\n  b: 1\nc: [x] #why\nd: # none", &[]),
        ] {
            let found = cut_values(Path::new("f"), text);
            assert_eq!(Vec::from_iter(found.iter().filter_map(|it| it.line)), lines, "{text}");
        }
    }
}
