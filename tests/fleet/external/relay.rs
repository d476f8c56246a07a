//! A stretch of network between a replica and the test's Postgres.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use crate::fleet::postgres::Postgres;

pub struct Relay {
    pub url: String,
    /// For each connection, by its port as Postgres sees it.
    switches: Arc<Mutex<Vec<(u16, CancellationToken)>>>,
}

impl Relay {
    pub async fn to(postgres: &Postgres) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), postgres.port);
        let port = listener.local_addr().unwrap().port();
        let url = postgres.url("postgres").replace(&target.to_string(), &port.to_string());
        let relay = Self { url, switches: Arc::default() };
        let switches = relay.switches.clone();
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let Ok(mut far) = TcpStream::connect(("127.0.0.1", target)).await else { continue };
                let silence = CancellationToken::new();
                switches.lock().push((far.local_addr().unwrap().port(), silence.clone()));
                tokio::spawn(async move {
                    let pass_on = tokio::io::copy_bidirectional(&mut near, &mut far);
                    tokio::select! {
                        biased;
                        () = silence.cancelled() => std::future::pending().await,
                        _ = pass_on => {}
                    }
                });
            }
        });
        relay
    }

    /// From now on, the open connections that are chosen pass on nothing, not even their end.
    pub fn silence(&self, is_chosen: impl Fn(u16) -> bool) {
        self.switches.lock().iter().filter(|it| is_chosen(it.0)).for_each(|it| it.1.cancel());
    }
}
