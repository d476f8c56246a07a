//! A server on loopback that answers with exact bytes, and then hangs up.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener};
use std::sync::mpsc::{Receiver, channel};

pub struct Wire {
    pub url: String,
    /// One message for each request, sent before its answer.
    requests: Receiver<()>,
    /// One message for each connection that the client has closed too.
    pub closed: Receiver<()>,
}

impl Wire {
    /// `answer` gets each request's path.
    pub fn start(mut answer: impl FnMut(&str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let ((count, requests), (close, closed)) = (channel(), channel());
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(path) = head.first().and_then(|it| it.split(' ').nth(1)) else { continue };
                _ = count.send(());
                _ = socket.write_all(&answer(path));
                _ = socket.shutdown(Shutdown::Write);
                let close = close.clone();
                std::thread::spawn(move || {
                    _ = socket.read_to_end(&mut Vec::new());
                    _ = close.send(());
                });
            }
        });
        Self { url, requests, closed }
    }

    /// How many have arrived since the last ask.
    pub fn requests(&self) -> usize {
        self.requests.try_iter().count()
    }
}

/// A 200 whose body ends with the connection. Each of `headers` ends in CRLF.
pub fn reply(headers: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\nconnection: close\r\n{headers}\r\n").as_bytes(), body].concat()
}
