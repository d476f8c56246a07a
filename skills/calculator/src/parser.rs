//! A recursive-descent parser that evaluates as it reads.

use std::f64::consts;

/// Far beyond any real formula, and far within the stack.
const MAX_DEPTH: usize = 100;

/// The error is a sentence for the user.
type Value = Result<f64, String>;

pub fn evaluate(expression: &str) -> Value {
    let text = expression.to_lowercase().replace("**", "^");
    let mut parser = Parser { rest: &text, depth: 0 };
    let value = parser.sum()?;
    if parser.rest.trim().is_empty() { Ok(value) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Value {
        let mut value = self.product()?;
        while let Some(operator) = self.take("+-−") {
            let before = self.rest;
            let term = self.product()?;
            let written = before[..before.len() - self.rest.len()].trim();
            // A desk calculator reads `200 + 10%` as 220, and a spreadsheet as 200.1.
            if written.strip_suffix('%').is_some_and(|n| n.trim().parse::<f64>().is_ok()) {
                return Err(format!("Say what {written} is a share of, as in 200 * {written}."));
            }
            value = finite(if operator == '+' { value + term } else { value - term })?;
        }
        Ok(value)
    }

    fn product(&mut self) -> Value {
        let mut value = self.signed()?;
        while let Some(operator) = self.take("*×/÷") {
            value = finite(match (operator, self.signed()?) {
                ('*' | '×', factor) => value * factor,
                (_, 0.0) => return Err("Division by zero has no value.".into()),
                (_, divisor) => value / divisor,
            })?;
        }
        Ok(value)
    }

    /// Every recursion passes through here, so this is where depth is counted.
    fn signed(&mut self) -> Value {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("The expression nests more than {MAX_DEPTH} levels deep."));
        }
        let value = match self.take("+-−") {
            Some('+') => self.signed()?,
            Some(_) => -self.signed()?,
            None => self.power()?,
        };
        self.depth -= 1;
        finite(value)
    }

    fn power(&mut self) -> Value {
        let mut base = self.atom()?;
        if self.take("%").is_some() {
            base /= 100.0;
        }
        Ok(if self.take("^").is_some() { base.powf(self.signed()?) } else { base })
    }

    fn atom(&mut self) -> Value {
        self.rest = self.rest.trim_start();
        let function: fn(f64) -> f64 = match self.word() {
            "" if self.rest.starts_with(['(', '（']) => return self.group(),
            "" => return self.number(),
            "pi" | "π" => return Ok(consts::PI),
            "e" => return Ok(consts::E),
            "sqrt" => f64::sqrt,
            "abs" => f64::abs,
            "round" => f64::round,
            "floor" => f64::floor,
            "ceil" => f64::ceil,
            "ln" => f64::ln,
            "log10" => f64::log10,
            "exp" => f64::exp,
            "sin" => f64::sin,
            "cos" => f64::cos,
            "tan" => f64::tan,
            other => return Err(format!("`{other}` is not a known function or constant.")),
        };
        Ok(function(self.group()?))
    }

    fn group(&mut self) -> Value {
        self.take("(（").ok_or_else(|| self.expected("`(`"))?;
        let value = self.sum()?;
        self.take(")）").ok_or_else(|| self.expected("`)`"))?;
        Ok(value)
    }

    fn number(&mut self) -> Value {
        let mut previous = ' ';
        let end = self.rest.find(|c: char| {
            let inside = matches!((previous, c), (_, '0'..='9' | '.' | 'e') | ('e', '+' | '-'));
            previous = c;
            !inside
        });
        let (digits, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        let value = digits.parse().map_err(|_| self.expected("a number"))?;
        self.rest = rest;
        Ok(value)
    }

    fn word(&mut self) -> &'a str {
        if !self.rest.starts_with(char::is_alphabetic) {
            return "";
        }
        let end = self.rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        word
    }

    fn take(&mut self, any_of: &str) -> Option<char> {
        let mut chars = self.rest.trim_start().chars();
        let taken = chars.next().filter(|c| any_of.contains(*c))?;
        self.rest = chars.as_str();
        Some(taken)
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("The expression ends where {what} should follow."),
            rest => format!("Expected {what} before `{rest}`."),
        }
    }
}

fn finite(value: f64) -> Value {
    if value.is_finite() { Ok(value) } else { Err("The result is undefined or too large.".into()) }
}
