//! The benchmark's small skill, from the same source, as an Extism plugin.

#[path = "../../../../tests/guests/vowels/src/count.rs"]
mod count;

use extism_pdk::{FnResult, plugin_fn};

#[plugin_fn]
pub fn count_vowels(arguments: String) -> FnResult<String> {
    Ok(count::vowels(&arguments)?)
}
