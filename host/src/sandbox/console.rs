//! What a guest prints and logs. None of it reaches the host's own streams, and a flood is cut
//! short without failing the call.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use super::fault::Exceeded;
use crate::call::{ErrorKind, Failure, Level, Progress};
use crate::scripts::Capture;
use crate::services::Services;
use crate::text::truncate;

/// Hundreds of lines, yet a small row in the journal.
const MAX_LOG_BYTES: usize = 64 << 10;
/// Charged for each line, so that empty ones are bounded too.
const LINE_OVERHEAD: usize = 64;
/// Of each stream, the start is kept, and the end, where a traceback would be.
const HEAD_BYTES: usize = 16 << 10;
const TAIL_BYTES: usize = 8 << 10;
/// `write-zeroes` allocates as much as a stream permits.
const WRITE_PERMIT: usize = 64 << 10;
/// After this many reports, progress is passed on no faster than anyone could read it.
const FREE_REPORTS: u32 = 100;
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
const MAX_REPORT_BYTES: usize = 1 << 10;

/// The caller's end. It logs the streams when dropped, so a cancelled call has them too. They
/// are logged whole because a sensitive value may span writes and lines.
pub(super) struct Console(Arc<Streams>);

/// The guest's end.
pub(super) struct Streams {
    services: Arc<dyn Services>,
    /// Set for a command, whose stdout is its result.
    max_result_bytes: Option<u64>,
    written: Mutex<Written>,
}

#[derive(Default)]
struct Written {
    result: Vec<u8>,
    has_overflowed: bool,
    stdout: Excerpt,
    stderr: Excerpt,
    /// A script's stdout and stderr, which are its result.
    captured: Option<[Capture; 2]>,
    log_bytes: usize,
    reports: u32,
    reported_at: Option<Instant>,
}

impl Console {
    pub fn open(services: Arc<dyn Services>, max_result_bytes: Option<u64>) -> Self {
        Self(Arc::new(Streams { services, max_result_bytes, written: Mutex::default() }))
    }

    pub fn share(&self) -> Arc<Streams> {
        self.0.clone()
    }

    pub fn capture(&self, limit: u64) {
        self.0.written.lock().captured = Some([Capture::new(limit), Capture::new(limit)]);
    }

    /// What is taken as the result is not logged as well.
    pub fn take_captured(&self) -> [Capture; 2] {
        let mut written = self.0.written.lock();
        (written.stdout, written.stderr) = Default::default();
        written.captured.take().unwrap_or_default()
    }

    /// A trap is opaque, and the panic or traceback behind it is on stderr.
    pub fn explain(&self, failure: Failure) -> Failure {
        let stderr = self.0.written.lock().stderr.text();
        match (failure.kind, stderr, &failure.detail) {
            (ErrorKind::Crashed, Some(stderr), Some(detail)) => {
                let detail = format!("{}\n{detail}", stderr.trim());
                failure.with_detail(detail)
            }
            _ => failure,
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let written = self.0.written.lock();
        for (level, stream) in [(Level::Stdout, &written.stdout), (Level::Stderr, &written.stderr)]
        {
            if let Some(text) = stream.text() {
                self.0.services.log(level, text);
            }
        }
    }
}

impl Streams {
    pub fn stdout(self: &Arc<Self>) -> impl StdoutStream + use<> {
        Pipe { streams: self.clone(), is_stderr: false }
    }

    pub fn stderr(self: &Arc<Self>) -> impl StdoutStream + use<> {
        Pipe { streams: self.clone(), is_stderr: true }
    }

    pub fn has_overflowed(&self) -> bool {
        self.written.lock().has_overflowed
    }

    pub fn take_result(&self) -> Vec<u8> {
        std::mem::take(&mut self.written.lock().result)
    }

    pub fn log(&self, level: Level, message: &str) {
        let mut written = self.written.lock();
        let Some(room) = MAX_LOG_BYTES.checked_sub(written.log_bytes) else { return };
        written.log_bytes += message.len() + LINE_OVERHEAD;
        self.services.log(level, truncate(message, room).to_owned());
        if written.log_bytes > MAX_LOG_BYTES {
            self.services.log(Level::Warn, "[the log is truncated here]".to_owned());
        }
    }

    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        let mut written = self.written.lock();
        let is_early = written.reported_at.is_some_and(|at| at.elapsed() < REPORT_INTERVAL);
        if !done.is_finite() || written.reports >= FREE_REPORTS && is_early {
            return;
        }
        written.reports += 1;
        written.reported_at = Some(Instant::now());
        self.services.progress(Progress {
            done,
            total: total.filter(|total| total.is_finite()),
            message: message.map(|text| truncate(text, MAX_REPORT_BYTES).to_owned()),
        });
    }
}

#[derive(Clone)]
struct Pipe {
    streams: Arc<Streams>,
    is_stderr: bool,
}

impl OutputStream for Pipe {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut written = self.streams.written.lock();
        if let Some(captured) = &mut written.captured {
            captured[usize::from(self.is_stderr)].push(&bytes);
        }
        match self.streams.max_result_bytes {
            _ if self.is_stderr => written.stderr.push(&bytes),
            None => written.stdout.push(&bytes),
            Some(max) if (written.result.len() + bytes.len()) as u64 > max => {
                return Err(StreamError::Trap(Exceeded::Output.into()));
            }
            Some(_) => written.result.extend_from_slice(&bytes),
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_PERMIT)
    }
}

#[async_trait]
impl Pollable for Pipe {
    async fn ready(&mut self) {}
}

impl StdoutStream for Pipe {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

/// For WASI 0.3, where a write can only fail. A guest past its limit is told that nobody reads.
impl AsyncWrite for Pipe {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let (pipe, bytes) = (self.get_mut(), &bytes[..bytes.len().min(WRITE_PERMIT)]);
        let written = OutputStream::write(pipe, Bytes::copy_from_slice(bytes));
        pipe.streams.written.lock().has_overflowed |= written.is_err();
        Poll::Ready(written.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl IsTerminal for Pipe {
    fn is_terminal(&self) -> bool {
        false
    }
}

/// The start and the end of a stream.
#[derive(Default)]
struct Excerpt {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl Excerpt {
    fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(&rest[rest.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    fn text(&self) -> Option<String> {
        if self.total == 0 {
            return None;
        }
        let kept: Vec<u8> = self.head.iter().chain(&self.tail).copied().collect();
        let dropped = self.total - kept.len();
        if dropped == 0 {
            return Some(String::from_utf8_lossy(&kept).trim_end().to_owned());
        }
        let (head, tail) = kept.split_at(HEAD_BYTES);
        let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
        // Half of a sensitive value would not be scrubbed, so cut between lines where there are any.
        let head = head.rsplit_once('\n').map_or(&*head, |(lines, _)| lines);
        let tail = tail.trim_end();
        let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines);
        let head = head.trim_end_matches(char::REPLACEMENT_CHARACTER);
        let tail = tail.trim_start_matches(char::REPLACEMENT_CHARACTER);
        Some(format!("{head}\n[truncated: {} bytes were written in all]\n{tail}", self.total))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(text: &str) -> String {
        let mut excerpt = Excerpt::default();
        text.as_bytes().chunks(1000).for_each(|chunk| excerpt.push(chunk));
        excerpt.text().unwrap()
    }

    #[test]
    fn what_fits_is_kept_whole() {
        let text = "退".repeat((HEAD_BYTES + TAIL_BYTES) / 3);
        assert_eq!(excerpt(&text), text);
    }

    #[test]
    fn a_flood_keeps_its_ends_and_cuts_no_character() {
        let text = excerpt(&format!("first{}last", "退".repeat(100_000)));
        assert!(text.starts_with("first退") && text.ends_with("退last"));
        assert!(text.contains("退\n[truncated: 300009 bytes were written in all]\n退"));
    }

    #[test]
    fn a_flood_cuts_no_line() {
        let text = excerpt(&"card 4111111111111111\n".repeat(10_000));
        assert_eq!(text.lines().filter(|line| *line != "card 4111111111111111").count(), 1);
    }
}
