//! `Skillhost-Secret: NAME=VALUE`, for clients that can add nothing to a body.

use axum::http::HeaderMap;

use super::error::{ApiError, Kind};
use crate::call::Lent;

pub(super) fn lent(headers: &HeaderMap) -> Result<Lent, ApiError> {
    let mut lent = Lent::default();
    // A client or a proxy may join several such headers with commas.
    let pairs = headers
        .get_all("skillhost-secret")
        .iter()
        .flat_map(|it| it.to_str().unwrap_or_default().split(','));
    for pair in pairs {
        let (name, value) = pair.split_once('=').ok_or_else(|| {
            Kind::InvalidRequest.because(
                "Write `Skillhost-Secret` as NAME=VALUE, in ASCII and with no comma in the value.",
            )
        })?;
        lent.add(name.trim().to_owned(), value.trim().to_owned());
    }
    Ok(lent)
}
