//! A message a line, each of them screened. `rmcp`'s own transport shows nobody the text.

use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use bytes::BytesMut;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, GetExtensions, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Serialize;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

use super::screen::{Refusal, Screened, is_notification, screen, unreadable};

/// Far more than a call's arguments may take.
const MAX_LINE_BYTES: usize = 16 << 20;

/// How long a client that has stopped reading can hold up the end.
const LAST_WRITE: Duration = Duration::from_millis(500);

pub(super) type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// `rmcp` drops a read or a write at any moment, so what either has begun is kept here.
pub(super) struct Lines<R> {
    input: R,
    line: Vec<u8>,
    /// The rest of a line that was too long is still to come.
    is_skipping: bool,
    refusing: Option<JoinHandle<io::Result<()>>>,
    output: Arc<Mutex<Output>>,
}

struct Output {
    writer: Writer,
    unsent: BytesMut,
}

impl<R> Lines<R> {
    pub fn new(input: R, writer: Writer) -> Self {
        let output = Arc::new(Mutex::new(Output { writer, unsent: BytesMut::new() }));
        Self { input, line: Vec::new(), is_skipping: false, refusing: None, output }
    }
}

impl<R: AsyncBufRead + Send + Unpin> Transport<RoleServer> for Lines<R> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        write(self.output.clone(), message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusing) = &mut self.refusing {
                let written = refusing.await;
                self.refusing = None;
                written.ok()?.ok()?;
            }
            let mut input = (&mut self.input).take((MAX_LINE_BYTES - self.line.len()) as u64);
            input.read_until(b'\n', &mut self.line).await.ok()?;
            let line = Some(mem::take(&mut self.line)).filter(|line| !line.is_empty())?;
            let is_cut = line.len() == MAX_LINE_BYTES && !line.ends_with(b"\n");
            if mem::replace(&mut self.is_skipping, is_cut) {
                continue;
            }
            let refusal = match if is_cut { Err(too_long()) } else { read(&line) } {
                Ok(message) => return Some(message),
                Err(error) => Refusal::of(&line, error),
            };
            // A peer that echoes what it cannot read would answer an error to noise with more.
            let is_noise = refusal.id.is_none() && refusal.error.code == ErrorCode::PARSE_ERROR;
            let batch = Refusal::of_batch(&line);
            if !batch.is_empty() {
                self.refusing = Some(tokio::spawn(write(self.output.clone(), batch)));
            } else if !is_noise && !is_notification(&line) {
                self.refusing = Some(tokio::spawn(write(self.output.clone(), refusal)));
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        let output = &self.output;
        let finish = async { output.lock().await.flush().await };
        tokio::time::timeout(LAST_WRITE, finish).await.unwrap_or(Ok(()))
    }
}

fn read(line: &[u8]) -> Result<ClientJsonRpcMessage, ErrorData> {
    let Screened { text, as_sent } = screen(line)?;
    let mut message: ClientJsonRpcMessage = serde_json::from_str(&text).map_err(unreadable)?;
    if let (ClientJsonRpcMessage::Request(request), Some(as_sent)) = (&mut message, as_sent) {
        request.request.extensions_mut().insert(as_sent);
    }
    Ok(message)
}

fn too_long() -> ErrorData {
    ErrorData::invalid_request(format!("A message may take {} MiB.", MAX_LINE_BYTES >> 20), None)
}

async fn write(output: Arc<Mutex<Output>>, message: impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(&message)?;
    line.push(b'\n');
    let mut output = output.lock().await;
    output.unsent.extend_from_slice(&line);
    output.flush().await
}

impl Output {
    async fn flush(&mut self) -> io::Result<()> {
        self.writer.write_all_buf(&mut self.unsent).await?;
        // One large result must not keep its memory.
        self.unsent = BytesMut::new();
        self.writer.flush().await
    }
}
