//! Evaluates arithmetic. It needs no permission.

mod parser;

use serde::{Deserialize, Serialize};
use skillhost_sdk::{Context, Failure, Result};

skillhost_sdk::export!(run);

/// Every decimal of this many digits survives a trip through an `f64`.
const DIGITS: usize = 15;
/// Up to here an `f64` holds every whole number.
const MAX_EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Deserialize)]
struct Params {
    expression: String,
}

#[derive(Serialize)]
struct Answer {
    value: Number,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Number {
    Whole(i64),
    Real(f64),
}

fn run(_context: &Context, params: Params) -> Result<Answer> {
    let mut value = parser::evaluate(&params.expression).map_err(Failure::User)?;
    if value.fract() != 0.0 {
        value = format!("{value:.*e}", DIGITS - 1).parse()?;
    }
    let whole = value.fract() == 0.0 && value.abs() < MAX_EXACT;
    Ok(Answer { value: if whole { Number::Whole(value as i64) } else { Number::Real(value) } })
}

#[cfg(test)]
mod tests {
    use skillhost_sdk::Fake;

    use super::Number::{Real, Whole};
    use super::*;

    fn calculate(expression: &str) -> Result<Number> {
        run(&Fake::new().context(), Params { expression: expression.into() }).map(|a| a.value)
    }

    #[test]
    fn follows_the_rules_of_arithmetic() {
        for (expression, value) in [
            ("10 - 3 - 2", Whole(5)),
            ("-2^2", Whole(-4)),
            ("2**3**2", Whole(512)),
            ("2^-1", Real(0.5)),
            ("（1 + 2）× 3 ÷ 2", Real(4.5)),
            ("1.5e3 + 1e-1", Real(1500.1)),
            ("SQRT(16) * cos(pi)", Whole(-4)),
            ("1.1 * 3", Real(3.3)),
            ("2^52 + 1", Whole(4_503_599_627_370_497)),
        ] {
            assert_eq!(calculate(expression), Ok(value), "{expression}");
        }
    }

    #[test]
    fn refuses_what_it_would_have_to_guess() {
        let nested = "(".repeat(500);
        for expression in
            ["", "1 +", "(1", "1,000", "1 2", "10 % 3", "200 + 10%", "sqrt(-1)", "9^999", &nested]
        {
            assert!(matches!(calculate(expression), Err(Failure::User(_))), "{expression}");
        }
    }
}
