//! Secrets that come with a call.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::secrets::Scrubber;
use crate::text::truncate;

/// Lent by a caller to one call, and to those that it makes. It has no `Debug` or `Serialize`.
#[derive(Clone, Default)]
pub(crate) struct Lent(Option<Arc<Shared>>);

#[derive(Clone, Default)]
struct Shared {
    values: BTreeMap<String, String>,
    /// Made once for all the calls of a message.
    scrubber: OnceLock<Arc<Scrubber>>,
}

impl Lent {
    /// Twice the largest tokens in use, and more than most servers take in a header.
    pub const MAX_BYTES: usize = 16 << 10;
    /// More than a user has accounts. They are searched for before they are checked.
    pub const MAX_SECRETS: usize = 64;

    pub fn add(&mut self, name: String, value: String) {
        let shared = Arc::make_mut(self.0.get_or_insert_default());
        shared.values.insert(name, value);
        shared.scrubber.take();
    }

    /// Its fault quotes nothing.
    pub fn add_json(&mut self, secrets: &Value) -> Result<(), &'static str> {
        const SHAPE: &str = "`secrets` must be an object of names and strings.";
        let Some(secrets) = secrets.as_object() else { return secrets.as_null().ok_or(SHAPE) };
        for (name, value) in secrets {
            self.add(name.clone(), value.as_str().ok_or(SHAPE)?.to_owned());
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.as_ref()?.values.get(name).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter().flat_map(|shared| &shared.values)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn scrubber(&self) -> Option<Arc<Scrubber>> {
        let Shared { values, scrubber } = self.0.as_deref()?;
        let values = values.values().take(Self::MAX_SECRETS);
        let values = values.map(|value| truncate(value, Self::MAX_BYTES).to_owned());
        Some(scrubber.get_or_init(|| Arc::new(Scrubber::new(values))).clone())
    }
}
