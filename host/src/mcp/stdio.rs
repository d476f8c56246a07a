//! One client, on stdin and stdout.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;

use futures::StreamExt;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::AsyncRead;
use tokio::net::UnixStream;
use tokio_util::io::{ReaderStream, StreamReader};
use tokio_util::sync::CancellationToken;

use super::lines::{Lines, Writer};
use super::{Door, Server, Tools};
use crate::Host;
use crate::call::Call;

/// Serves until stdin ends or `stop` resolves, and then gives the calls that have started a few
/// seconds. Every call starts as a copy of `template`.
pub(crate) async fn serve_stdio(
    host: Host,
    tools: Tools,
    template: Call,
    stop: impl Future<Output = ()> + Send + 'static,
) -> anyhow::Result<()> {
    let closing = CancellationToken::new();
    let server = Server::new(Door::new(host.clone(), tools, closing.clone()), template);
    let ((input, output), stopped) = (streams()?, closing.clone().cancelled_owned());
    tokio::spawn(async move {
        stop.await;
        host.drain();
        closing.cancel();
    });
    // `rmcp` lets requests finish at the end of its input, and not when it is cancelled.
    let input = StreamReader::new(ReaderStream::new(input).take_until(Box::pin(stopped)));
    match server.serve(Lines::new(input, output)).await {
        Ok(session) => drop(session.waiting().await?),
        // The client left without a request.
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

type Reader = Box<dyn AsyncRead + Send + Unpin>;

/// Tokio's own stdio hands every read and write to another thread, which takes longer than a call.
/// `rmcp` avoids that for pipes, but clients written for Node give their children sockets.
fn streams() -> io::Result<(Reader, Writer)> {
    if let (Some(input), Some(output)) = (socket(io::stdin()), socket(io::stdout())) {
        return Ok((Box::new(nonblocking(input)?), Box::new(nonblocking(output)?)));
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    Ok((Box::new(input), Box::new(output)))
}

fn socket(stream: impl AsFd) -> Option<OwnedFd> {
    let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    file.metadata().ok()?.file_type().is_socket().then(|| file.into())
}

fn nonblocking(socket: OwnedFd) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(socket);
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}
