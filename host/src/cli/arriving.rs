//! Parsing a reply's JSON array one item at a time, so that its length costs no memory.

use std::{fmt, io};

use anyhow::{Result, anyhow};
use bytes::{Buf, Bytes};
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

pub(super) fn items(response: reqwest::Response) -> mpsc::Receiver<Result<Value>> {
    let (sender, receiver) = mpsc::channel(1);
    tokio::task::spawn_blocking(move || {
        let body = io::BufReader::new(Body { response, chunk: Bytes::new() });
        let parsed = serde_json::Deserializer::from_reader(body).deserialize_seq(Forward(&sender));
        if let Err(error) = parsed {
            let error = anyhow!("the server's list is cut off, or not as skillhost's is: {error}");
            let _ = sender.blocking_send(Err(error));
        }
    });
    receiver
}

struct Body {
    response: reqwest::Response,
    chunk: Bytes,
}

impl io::Read for Body {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let next = Handle::current().block_on(self.response.chunk());
            let Some(chunk) = next.map_err(io::Error::other)? else { return Ok(0) };
            self.chunk = chunk;
        }
        (&mut self.chunk).reader().read(into)
    }
}

struct Forward<'a>(&'a mpsc::Sender<Result<Value>>);

impl<'de> Visitor<'de> for Forward<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()?
            && self.0.blocking_send(Ok(item)).is_ok()
        {}
        Ok(())
    }
}
