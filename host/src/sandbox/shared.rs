//! What several handlers have in common is in memory once, for as long as one of them is.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::bundle::Digest;

pub(super) struct Shared<T>(Arc<OnceCell<T>>);

pub(super) struct Shelf<T>(Mutex<HashMap<Digest, Weak<OnceCell<T>>>>);

impl<T> Shelf<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// Of several who want it at once, one makes it. If that fails, the next one tries.
    pub async fn get_or_make<E>(
        &self,
        digest: Digest,
        make: impl Future<Output = Result<T, E>>,
    ) -> Result<Shared<T>, E> {
        let cell = self.cell(digest);
        cell.get_or_try_init(|| make).await?;
        Ok(Shared(cell))
    }

    fn cell(&self, digest: Digest) -> Arc<OnceCell<T>> {
        let mut cells = self.0.lock();
        cells.get(&digest).and_then(Weak::upgrade).unwrap_or_else(|| {
            cells.retain(|_, cell| cell.strong_count() > 0);
            let cell = Arc::default();
            cells.insert(digest, Arc::downgrade(&cell));
            cell
        })
    }
}

impl<T> Shared<T> {
    pub fn holders(&self) -> usize {
        Arc::strong_count(&self.0)
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get().expect("it is handed out only once it is made")
    }
}

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value.into()))
    }
}
