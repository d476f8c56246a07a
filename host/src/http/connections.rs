//! Accepting connections, and letting them finish.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::response::IntoResponse;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::App;
use super::limits::{HEAD_TIMEOUT, MAX_HEAD_BYTES, Places};
use super::socket::Socket;

/// Connections past the limit that are being told so. Any more are closed without a word.
const MAX_TURNED_AWAY: usize = 64;
const TURN_AWAY_TIMEOUT: Duration = Duration::from_secs(1);
/// Accepting fails when descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Connections {
    tasks: JoinSet<()>,
    graceful: GracefulShutdown,
}

impl Connections {
    /// Serves `router` until `stop`, and closes the listener.
    pub async fn accept(
        listener: TcpListener,
        app: &Arc<App>,
        router: Router,
        stop: impl Future<Output = ()>,
    ) -> Self {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
        http.max_header_size(MAX_HEAD_BYTES);
        let turned_away = Places::new(MAX_TURNED_AWAY, "refusals");
        let (mut tasks, graceful) = (JoinSet::new(), GracefulShutdown::new());
        let mut stop = std::pin::pin!(stop);
        loop {
            let accepted = tokio::select! {
                () = &mut stop => return Self { tasks, graceful },
                Some(_) = tasks.join_next() => continue,
                accepted = listener.accept() => accepted,
            };
            let stream = match accepted {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            // Without it, a reply is only slower.
            stream.set_nodelay(true).ok();
            if let Ok(place) = app.connections.take() {
                let service = TowerToHyperService::new(router.clone());
                let connection = http.serve_connection(TokioIo::new(Socket::new(stream)), service);
                let connection = graceful.watch(connection);
                tasks.spawn(async move {
                    if let Err(error) = connection.await {
                        tracing::debug!(%error, "a connection ended early");
                    }
                    drop(place);
                });
                continue;
            }
            app.metrics.connection_refused();
            if let Ok(place) = turned_away.take() {
                let refusal = turn_away(stream, app.clone());
                tasks.spawn(async move {
                    tokio::time::timeout(TURN_AWAY_TIMEOUT, refusal).await.ok();
                    drop(place);
                });
            }
        }
    }

    /// Waits for the requests in progress. At `give_up` they are dropped, which cancels their calls.
    pub async fn drain(mut self, give_up: impl Future) {
        tokio::select! {
            () = self.graceful.shutdown() => {}
            _ = give_up => tracing::warn!("cancelling the calls that are still running"),
        }
        self.tasks.shutdown().await;
    }
}

/// Reads the request first, since closing on unread bytes can cost the client the answer.
async fn turn_away(stream: TcpStream, app: Arc<App>) {
    let busy = service_fn(|_| {
        std::future::ready(Ok::<_, Infallible>(app.connections.full().into_response()))
    });
    http1::Builder::new().serve_connection(TokioIo::new(stream), busy).await.ok();
}
