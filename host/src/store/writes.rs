//! Changes that several owners contribute to one transaction.

use super::Store;
use super::sql::{Access, Statement, Transacted};
use crate::error::Error;

/// Each table's file adds the methods for its own changes.
#[derive(Clone, Default)]
pub(crate) struct Writes(pub(super) Vec<Statement>);

impl dyn Store {
    /// Makes all of the changes, or none if one of them has lost a race. Says which.
    pub async fn apply(&self, writes: Writes) -> Result<bool, Error> {
        Ok(matches!(self.run(Access::Write, writes.0.into()).await?, Transacted::Committed(_)))
    }
}
