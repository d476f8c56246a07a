//! An HTTP server on loopback.

use std::net::{SocketAddr, TcpListener};

use tokio::sync::oneshot;

/// It has a thread of its own, so it answers even while the test blocks on a command.
pub struct Mock {
    pub address: SocketAddr,
    /// `http://127.0.0.1:PORT`
    pub url: String,
    _stop: oneshot::Sender<()>,
}

impl Mock {
    pub fn start(router: axum::Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::spawn(axum::serve(listener, router).into_future());
                stopped.await.ok();
            });
        });
        Self { address, url: format!("http://{address}"), _stop: stop }
    }
}
