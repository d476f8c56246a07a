//! A guest's requests, from `http` and `wasi:http` alike, on their one way out.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::BytesMut;
use http_body_util::{BodyExt, Full};
use tokio::sync::Semaphore;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::services::{HttpRequest, HttpResponse, Refusal, RefusalKind, Services};

/// More pages than a call has time to fetch from a real server.
pub(super) const MAX_REQUESTS: usize = 1000;
/// Both ways. A guest whose requests overlap can leave every one of them in host memory.
const MAX_TRAFFIC_BYTES: usize = 128 << 20;
/// Each request in flight holds a descriptor. Browsers allow six for each host.
const MAX_IN_FLIGHT: usize = 8;
const CHUNK_BYTES: usize = 64 << 10;

pub(super) struct Http {
    services: Arc<dyn Services>,
    traffic: Option<Arc<Traffic>>,
}

/// What one call has sent and received.
pub(super) struct Traffic {
    services: Arc<dyn Services>,
    requests: AtomicUsize,
    bytes: AtomicUsize,
    in_flight: Semaphore,
}

impl Http {
    pub fn new(services: Arc<dyn Services>) -> Self {
        Self { services, traffic: None }
    }

    pub fn traffic(&mut self) -> &Arc<Traffic> {
        self.traffic.get_or_insert_with(|| {
            Arc::new(Traffic {
                services: self.services.clone(),
                requests: AtomicUsize::new(0),
                bytes: AtomicUsize::new(0),
                in_flight: Semaphore::new(MAX_IN_FLIGHT),
            })
        })
    }
}

impl Traffic {
    /// The request counts at once, and one that is past the limits is not kept.
    pub fn send(
        self: &Arc<Self>,
        request: HttpRequest,
    ) -> impl Future<Output = Result<HttpResponse, Refusal>> + use<> {
        let head = request.headers.iter().map(|(name, value)| name.len() + value.len());
        let bytes =
            request.method.len() + request.url.len() + head.sum::<usize>() + request.body.len();
        let (traffic, counted) = (self.clone(), self.count(bytes).map(|()| request));
        async move { traffic.exchange(counted?).await }
    }

    pub fn is_spent(&self) -> bool {
        self.count(0).is_err()
    }

    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        if self.requests.fetch_add(1, Relaxed) >= MAX_REQUESTS {
            let message = format!("one call may make at most {MAX_REQUESTS} requests");
            return Err(Refusal::new(RefusalKind::TooLarge, message));
        }
        let _turn = self.in_flight.acquire().await;
        self.count(0)?;
        let response = self.services.http(request).await?;
        self.count(response.body.len())?;
        Ok(response)
    }

    fn count(&self, bytes: usize) -> Result<(), Refusal> {
        if self.bytes.fetch_add(bytes, Relaxed) + bytes > MAX_TRAFFIC_BYTES {
            let message = format!("one call may transfer at most {} MiB", MAX_TRAFFIC_BYTES >> 20);
            return Err(Refusal::new(RefusalKind::TooLarge, message));
        }
        Ok(())
    }

    async fn send_wasi(
        &self,
        request: http::Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<http::Response<WasiBody>, Error> {
        let (head, mut frames) = request.into_parts();
        let mut body = BytesMut::new();
        while let Some(frame) = frames.frame().await {
            let data = frame?.into_data().unwrap_or_default();
            self.count(data.len()).map_err(as_wasi)?;
            body.extend_from_slice(&data);
        }
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        let exchange = self.exchange(HttpRequest {
            method: head.method.to_string(),
            url: head.uri.to_string(),
            headers: headers.collect(),
            body: body.freeze(),
            follow_redirects: false,
            takes_turns: false,
        });
        // The reply is buffered, so its first byte arrives with its last.
        let reply = match options.first_byte_timeout {
            Some(timeout) => {
                let reply = tokio::time::timeout(timeout, exchange).await;
                reply.map_err(|_| Error::ConnectionReadTimeout)?
            }
            None => exchange.await,
        };
        let HttpResponse { status, headers, body } = reply.map_err(as_wasi)?;
        let head = http::Response::builder().status(status);
        let head = headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
        let body = Full::new(body).map_err(Error::from).boxed_unsync();
        head.body(body).map_err(|_| Error::HttpProtocolError)
    }
}

type Sent = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl WasiHttpHooks for Http {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Sent,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Sent), Error>> + Send> {
        let traffic = self.traffic().clone();
        Box::new(async move {
            let response = traffic.send_wasi(request, options.unwrap_or_default()).await?;
            Ok((response, Box::new(async { Ok(()) }) as Sent))
        })
    }

    /// The gate sets it, and a recording should look the same through either interface.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        CHUNK_BYTES
    }
}

fn as_wasi(refusal: Refusal) -> Error {
    match refusal.kind {
        RefusalKind::PermissionDenied => Error::HttpRequestDenied,
        RefusalKind::Unreachable => Error::DestinationUnavailable,
        RefusalKind::OutcomeUnknown => Error::ConnectionTerminated,
        RefusalKind::Timeout => Error::HttpResponseTimeout,
        _ => Error::InternalError(Some(refusal.message)),
    }
}
