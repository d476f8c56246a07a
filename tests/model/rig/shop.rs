//! The outside world: a server on loopback that remembers each request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::Uri;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

use crate::harness::{Mock, eventually};

/// Long enough that two holders of one lock would meet.
const SLOW: Duration = Duration::from_millis(15);

/// A path that starts with `held` is answered after [`Shop::let_go`], one with `slow` after a
/// moment, and one with `dropped` never: its connection is closed. `service` is a remote handler, whose
/// visit is noted as a `slow` one of the call that its arguments name.
pub struct Shop {
    mock: Mock,
    visits: Arc<Mutex<Vec<Visit>>>,
    open: watch::Sender<bool>,
}

#[derive(Clone, Debug)]
pub struct Visit {
    /// Without the first slash.
    pub path: String,
    pub began: Instant,
    pub answered: Option<Instant>,
}

impl Shop {
    pub fn start() -> Self {
        let visits = Arc::<Mutex<Vec<Visit>>>::default();
        let (open, opened) = watch::channel(false);
        let kept = visits.clone();
        let router = axum::Router::new().fallback(async move |uri: Uri, body: String| {
            let is_service = uri.path() == "/service";
            let path = if is_service {
                let arguments: Value = body.parse().unwrap();
                format!("slow/{}/service", arguments["name"].as_str().unwrap())
            } else {
                uri.path()[1..].to_owned()
            };
            let index = {
                let mut kept = kept.lock();
                kept.push(Visit { path: path.clone(), began: Instant::now(), answered: None });
                kept.len() - 1
            };
            if path.starts_with("held") {
                opened.clone().wait_for(|open| *open).await.ok();
            } else if path.starts_with("slow") {
                tokio::time::sleep(SLOW).await;
            } else if path.starts_with("dropped") {
                // Ends the connection's task as a panic would, without the message.
                std::panic::resume_unwind(Box::new(()));
            }
            kept.lock()[index].answered = Some(Instant::now());
            if is_service { index.to_string() } else { format!("receipt {index}") }
        });
        Self { mock: Mock::start(router), visits, open }
    }

    pub fn url(&self) -> &str {
        &self.mock.url
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.visits.lock().clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.visits().into_iter().map(|visit| visit.path).collect()
    }

    /// Asserts everything that has been done to the world, in order.
    #[track_caller]
    pub fn saw(&self, paths: &[&str]) {
        assert_eq!(self.paths(), paths, "the shop's requests");
    }

    pub async fn until_it_sees(&self, path: &str) {
        let what = format!("the shop sees {path}");
        eventually(&what, async || self.paths().iter().any(|it| it == path)).await;
    }

    pub fn let_go(&self) {
        self.open.send_replace(true);
    }
}
