use serde_json::{Value, json};

/// From `{"text": ...}` to `{"count": ...}`.
pub fn vowels(arguments: &str) -> serde_json::Result<String> {
    let arguments: Value = serde_json::from_str(arguments)?;
    let text = arguments["text"].as_str().unwrap_or_default();
    Ok(json!({"count": text.chars().filter(|c| "aeiouAEIOU".contains(*c)).count()}).to_string())
}
