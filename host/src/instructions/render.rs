//! Puts a call's arguments into the body.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{Instructions, RAW, READ_FILE, explicit, words};

/// Each placeholder copies an argument, so the result could be as large as their product. This is
/// far more than a model can read; past it, placeholders stay as written.
const MAX_BYTES: usize = 8 << 20;

impl Instructions {
    /// The body with `$ARGUMENTS`, `$ARGUMENTS[N]`, `$N` and `$name` filled in. What is inserted is
    /// not looked at again, and arguments that have no placeholder are appended.
    pub fn render(&self, arguments: &Value, raw: Option<&str>) -> String {
        let mut filler = Filler::new(self, arguments, raw);
        let mut text = String::with_capacity(self.body.len());
        let mut fenced = false;
        for line in self.body.split_inclusive('\n') {
            fenced ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
            for (index, span) in line.split_inclusive('`').enumerate() {
                filler.fill(span, fenced || index % 2 == 1, &mut text);
            }
        }
        if let Some(unplaced) = filler.unplaced() {
            text.push_str("\n\nARGUMENTS: ");
            text.push_str(&unplaced);
        }
        text
    }

    /// How many arguments the front matter or the manifest speaks of.
    fn declared(&self) -> usize {
        self.named.len().max(self.hint.as_ref().map_or(0, |it| it.split_whitespace().count()))
    }

    /// The first `N` for which `$N` is a price, or the shell's. The skill must show that it takes
    /// arguments, and then it takes those that it declares and any that it counts up to.
    fn first_plain_number(&self) -> usize {
        let declared = self.declared();
        if declared == 0 && !self.body.contains("$ARGUMENTS") {
            return 0;
        }
        let written: BTreeSet<usize> = (self.body.split('$').skip(1))
            .map(|after| after.strip_prefix("ARGUMENTS[").unwrap_or(after))
            .filter_map(|after| split_where(after, |c| !c.is_ascii_digit()).0.parse().ok())
            .collect();
        // Some authors count from 1.
        let after_declared = declared + 1;
        after_declared + (after_declared..).take_while(|number| written.contains(number)).count()
    }
}

struct Filler<'a> {
    instructions: &'a Instructions,
    declares_arguments: bool,
    first_plain_number: usize,
    raw: String,
    /// The keys of the `values` that `raw` does not show.
    beside_raw: BTreeSet<String>,
    positional: Vec<String>,
    values: Map<String, Value>,
    /// The names and positions that a placeholder has taken.
    placed: BTreeSet<String>,
}

impl<'a> Filler<'a> {
    fn new(instructions: &'a Instructions, arguments: &Value, raw: Option<&str>) -> Self {
        let mut values = arguments.as_object().cloned().unwrap_or_default();
        values.shift_remove(READ_FILE);
        let given = values.shift_remove(RAW).map(|raw| plain(&raw));
        let typed = raw.map(str::to_owned).or(given).filter(|raw| !raw.trim().is_empty());
        let mut beside_raw = BTreeSet::new();
        let (raw, positional) = match &typed {
            Some(raw) => {
                // A model may send only the text, which then fills the names as a request would.
                let in_raw = explicit::bind(raw, &instructions.parameters()).unwrap_or_default();
                let differs =
                    |(key, value): &(&String, &Value)| plain(&in_raw[key]) != plain(value);
                beside_raw.extend(values.iter().filter(differs).map(|(key, _)| key.clone()));
                for (key, value) in in_raw.as_object().into_iter().flatten() {
                    if key != RAW {
                        values.entry(key).or_insert_with(|| value.clone());
                    }
                }
                (raw.clone(), words::split(raw).into_iter().map(|word| word.text).collect())
            }
            None => {
                let named = instructions.named.iter().map_while(|it| values.get(&it.name));
                let positional: Vec<String> = named.map(plain).collect();
                let in_place = &instructions.named[..positional.len()];
                let others = values.iter().filter(|it| in_place.iter().all(|at| at.name != *it.0));
                let mut parts = vec![words::join(&positional)];
                parts.extend(others.map(pair));
                (parts.join(" ").trim().to_owned(), positional)
            }
        };
        Self {
            instructions,
            declares_arguments: instructions.declared() > 0,
            first_plain_number: instructions.first_plain_number(),
            raw,
            beside_raw,
            positional,
            values,
            placed: BTreeSet::new(),
        }
    }

    fn fill(&mut self, mut span: &str, in_code: bool, text: &mut String) {
        let is_the_shells = in_code && !self.declares_arguments;
        while let Some((before, after)) = span.split_once('$') {
            let escaped = before.strip_suffix('\\');
            // After a capital it is a spreadsheet's cell or a currency: `B$2`, `US$3`.
            let is_plain = is_the_shells || before.ends_with(|c: char| c.is_ascii_uppercase());
            let numbers = match (is_plain, escaped) {
                (true, _) => 0,
                (false, Some(_)) => usize::MAX,
                (false, None) => self.first_plain_number,
            };
            let found = self.placeholder(after, numbers).filter(|_| text.len() < MAX_BYTES);
            span = after;
            match (found, escaped) {
                (Some((key, value, length)), None) => {
                    text.extend([before, &value]);
                    self.placed.insert(key);
                    span = &after[length..];
                }
                (Some(_), Some(before)) => text.extend([before, "$"]),
                (None, _) => text.extend([before, "$"]),
            }
        }
        text.push_str(span);
    }

    /// The placeholder that `text` starts with: what it stands for, its value and its length.
    /// A bare number is one if it is below `numbers`.
    fn placeholder(&self, text: &str, numbers: usize) -> Option<(String, Cow<'_, str>, usize)> {
        let position = |digits: &str, length| {
            let value = self.positional.get(digits.parse::<usize>().ok()?)?;
            Some((digits.to_owned(), Cow::from(value), length))
        };
        let (word, rest) = split_where(text, |c| !c.is_ascii_alphanumeric() && c != '_');
        if word == "ARGUMENTS" {
            return match rest.strip_prefix('[').map(|it| split_where(it, |c| !c.is_ascii_digit())) {
                Some((digits, rest)) if !digits.is_empty() && rest.starts_with(']') => {
                    position(digits, word.len() + digits.len() + 2)
                }
                _ => Some((RAW.to_owned(), Cow::from(&self.raw), word.len())),
            };
        }
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            let decimals = rest.strip_prefix(['.', ',']).unwrap_or_default();
            let is_price = decimals.starts_with(|c: char| c.is_ascii_digit());
            let counts = word.parse().is_ok_and(|number: usize| number < numbers);
            return position(word, word.len()).filter(|_| counts && !is_price);
        }
        let names = self.instructions.named.iter().map(|it| it.name.as_str());
        let fits = |name: &&str| {
            let rest = text.strip_prefix(name);
            rest.is_some_and(|it| !it.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_'))
        };
        let name = names.filter(fits).max_by_key(|name| name.len())?;
        let value = match self.values.get(name) {
            Some(Value::String(text)) => Cow::from(text),
            other => other.map(plain).unwrap_or_default().into(),
        };
        Some((name.to_owned(), value, name.len()))
    }

    /// What the model would otherwise never see.
    fn unplaced(&self) -> Option<String> {
        let shows_raw = self.placed.contains(RAW) || self.placed.is_empty();
        let is_placed = |key: &str| {
            let position = self.instructions.named.iter().position(|it| it.name == key);
            self.placed.contains(key)
                || position.is_some_and(|position| self.placed.contains(&position.to_string()))
                || shows_raw && !self.beside_raw.contains(key)
        };
        let mut parts = Vec::new();
        if self.placed.is_empty() && !self.raw.is_empty() {
            parts.push(self.raw.clone());
        }
        parts.extend(self.values.iter().filter(|(key, _)| !is_placed(key)).map(pair));
        (!parts.is_empty()).then(|| parts.join(" "))
    }
}

fn split_where(text: &str, ends: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(ends).unwrap_or(text.len()))
}

fn pair((key, value): (&String, &Value)) -> String {
    format!("{key}={}", words::join(&[plain(value)]))
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
