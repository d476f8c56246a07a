//! Durable key-value storage.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::host::{Host, Scope};

/// One set of keys. Values are stored as JSON, so a version in another language can read them.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub(crate) host: &'a dyn Host,
    pub(crate) scope: Scope,
}

impl State<'_> {
    pub fn get<T: DeserializeOwned>(self, key: &str) -> Result<Option<T>, Error> {
        decode(self.host.get(self.scope, key)?.as_deref())
    }

    pub fn set(self, key: &str, value: &impl Serialize) -> Result<(), Error> {
        self.host.set(self.scope, key, &serde_json::to_string(value)?)
    }

    pub fn delete(self, key: &str) -> Result<(), Error> {
        self.host.delete(self.scope, key)
    }

    /// Replaces a value atomically, and returns the new one. `change` runs again if another call
    /// wrote the key meanwhile.
    pub fn update<T: Serialize + DeserializeOwned>(
        self,
        key: &str,
        mut change: impl FnMut(Option<T>) -> T,
    ) -> Result<T, Error> {
        loop {
            let old = self.host.get(self.scope, key)?;
            let value = change(decode(old.as_deref())?);
            let new = serde_json::to_string(&value)?;
            if self.host.swap(self.scope, key, old.as_deref(), Some(&new))? {
                return Ok(value);
            }
        }
    }

    /// Every key that starts with `prefix`, in byte order.
    pub fn keys(self, prefix: &str) -> Result<Vec<String>, Error> {
        let mut keys: Vec<String> = Vec::new();
        loop {
            let page = self.host.keys(self.scope, prefix, keys.last().map(String::as_str))?;
            if page.is_empty() {
                return Ok(keys);
            }
            keys.extend(page);
        }
    }
}

fn decode<T: DeserializeOwned>(text: Option<&str>) -> Result<Option<T>, Error> {
    Ok(text.map(serde_json::from_str).transpose()?)
}
