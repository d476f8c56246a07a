use serde::{Deserialize, Serialize};
use skillhost_sdk::{Context, Failure, Level, Result};

skillhost_sdk::export!(run);

#[derive(Deserialize)]
struct Params {
    name: String,
}

#[derive(Serialize)]
struct Greeting {
    greeting: String,
}

fn run(context: &Context, params: Params) -> Result<Greeting> {
    let name = params.name.trim();
    if name.is_empty() {
        return Err(Failure::user("Tell me whom to greet."));
    }
    context.log(Level::Info, format!("greeting {name}"));
    Ok(Greeting { greeting: format!("Hello, {name}!") })
}

#[cfg(test)]
mod tests {
    use skillhost_sdk::Fake;

    use super::*;

    #[test]
    fn greets_by_name() {
        let result = run(&Fake::new().context(), Params { name: "Ada".into() });
        assert_eq!(result.unwrap().greeting, "Hello, Ada!");
    }
}
