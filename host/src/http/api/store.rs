//! The store's condition.

use axum::Json;

use crate::host::StoreHealth;
use crate::http::endpoint::{Answer, Request};

pub(super) async fn health(request: Request) -> Answer<StoreHealth> {
    Ok(Json(request.app.host.store_health().await))
}
