//! What the gate reports of a request's effect, against servers on loopback.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket};

use super::*;
use crate::services::RefusalKind::*;

const OK: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n";
const BUSY: &str = "HTTP/1.1 503 Busy\r\nconnection: close\r\n\r\n";
const CUT: &str = "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\npaid";
const HUGE: &str = "HTTP/1.1 200 OK\r\ncontent-length: 99999999\r\n\r\n";
const DROPPED: &str = "";

fn redirect(to: &str) -> String {
    format!("HTTP/1.1 303 See Other\r\nconnection: close\r\nlocation: {to}\r\n\r\n")
}

fn request(method: &str, url: &str) -> HttpRequest {
    let (method, url) = (method.into(), url.into());
    HttpRequest {
        method,
        url,
        headers: Vec::new(),
        body: "".into(),
        follow_redirects: true,
        takes_turns: false,
    }
}

async fn send(method: &str, url: &str) -> (Result<HttpResponse, Refusal>, Effect) {
    let origins = vec![(url.parse().unwrap(), Reach::Named)];
    let network = Network { any_public: false, origins };
    let egress = Egress { network: &network, secrets: &[], traceparent: None };
    let trip = Gate::new(Arc::default()).send(request(method, url), &egress).await;
    (trip.reply, trip.effect)
}

/// Gives each answer on a connection of its own, and then refuses connections.
async fn check(method: &str, answers: &[&str], kind: Option<RefusalKind>, effect: Effect) {
    let socket = || {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseport(true).unwrap();
        socket
    };
    // This one never listens. It keeps the port from other tests once the listener is gone.
    let (holder, server) = (socket(), socket());
    holder.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = holder.local_addr().unwrap();
    server.bind(address).unwrap();
    let mut listener = (!answers.is_empty()).then(|| server.listen(1).unwrap());
    let mut answered = 0;
    let serve = async {
        for answer in answers {
            let (mut stream, _) = listener.as_ref().unwrap().accept().await.unwrap();
            answered += 1;
            listener.take_if(|_| answered == answers.len());
            let mut lines = BufReader::new(&mut stream).lines();
            while !lines.next_line().await.unwrap().unwrap().is_empty() {}
            stream.write_all(answer.as_bytes()).await.unwrap();
        }
        std::future::pending().await
    };
    let url = format!("http://{address}");
    let (reply, reported) =
        tokio::select! { sent = send(method, &url) => sent, never = serve => never };
    let heard = reply.as_ref().err().map(|refusal| refusal.kind);
    let expected = (kind, effect, answers.len());
    assert_eq!((heard, reported, answered), expected, "{method} {answers:?}: {reply:?}");
}

#[tokio::test]
async fn one_hop_has_the_effect_that_was_observed() {
    check("TRACE", &[], Some(InvalidRequest), Effect::None).await;
    check("POST", &[], Some(Unreachable), Effect::None).await;
    check("POST", &[OK], None, Effect::Happened).await;
    check("POST", &[BUSY], None, Effect::Happened).await;
    check("POST", &[HUGE], Some(TooLarge), Effect::Happened).await;
    check("POST", &[DROPPED], Some(OutcomeUnknown), Effect::Unknown).await;
    check("POST", &[CUT], Some(OutcomeUnknown), Effect::Unknown).await;
}

#[tokio::test]
async fn a_retry_never_hides_that_an_attempt_left() {
    check("GET", &[], Some(Unreachable), Effect::None).await;
    check("GET", &[DROPPED, OK], None, Effect::Happened).await;
    check("HEAD", &[DROPPED, DROPPED, OK], None, Effect::Happened).await;
    check("GET", &[DROPPED; 3], Some(OutcomeUnknown), Effect::Unknown).await;
    check("GET", &[DROPPED], Some(OutcomeUnknown), Effect::Unknown).await;
    check("GET", &[BUSY], Some(OutcomeUnknown), Effect::Happened).await;
}

#[tokio::test]
async fn nor_does_a_later_hop() {
    let next = &*redirect("/next");
    check("POST", &[next, OK], None, Effect::Happened).await;
    check("POST", &[next], Some(OutcomeUnknown), Effect::Happened).await;
    check("POST", &[next, CUT], Some(OutcomeUnknown), Effect::Unknown).await;
    check("POST", &[next; MAX_REDIRECTS + 1], Some(OutcomeUnknown), Effect::Happened).await;
    check("POST", &[&redirect("about:blank")], Some(PermissionDenied), Effect::Happened).await;
    check("POST", &[&redirect("http://[")], Some(InvalidRequest), Effect::Happened).await;
}

#[tokio::test]
async fn a_reply_may_be_silent_for_any_time_before_its_head_and_within_its_body() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serve = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.peek(&mut [0]).await.unwrap();
        tokio::time::pause();
        for part in [CUT, " late"] {
            for _ in 0..24 {
                tokio::time::sleep(Duration::from_secs(3600)).await;
            }
            stream.write_all(part.as_bytes()).await.unwrap();
        }
        std::future::pending().await
    };
    let (reply, effect) =
        tokio::select! { sent = send("POST", &url) => sent, never = serve => never };
    assert_eq!((&reply.unwrap().body[..], effect), (&b"paid late"[..], Effect::Happened));
}

#[tokio::test]
async fn silence_in_the_handshake_is_unreachable() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let serve = async {
        let (stream, _) = listener.accept().await.unwrap();
        stream.peek(&mut [0]).await.unwrap();
        tokio::time::pause();
        std::future::pending().await
    };
    let (reply, effect) =
        tokio::select! { sent = send("POST", &url) => sent, never = serve => never };
    let refusal = reply.unwrap_err();
    assert_eq!((refusal.kind, effect), (Unreachable, Effect::None));
    assert!(refusal.message.ends_with("connecting timed out"), "{}", refusal.message);
}

#[tokio::test]
async fn a_proxy_never_hides_that_a_request_may_have_left() {
    const LOG_IN: &str = "HTTP/1.1 407 No\r\nproxy-authenticate: Basic\r\n\r\n";
    for (scheme, answer, kind, effect) in [
        ("http", OK, None, Effect::Happened),
        ("http", BUSY, None, Effect::Unknown),
        ("http", DROPPED, Some(OutcomeUnknown), Effect::Unknown),
        ("http", LOG_IN, Some(Unreachable), Effect::None),
        ("http", "HTTP/1.1 407 From the server\r\n\r\n", None, Effect::Happened),
        ("https", OK, Some(Unreachable), Effect::None),
        ("https", BUSY, Some(Unreachable), Effect::None),
        ("https", DROPPED, Some(Unreachable), Effect::None),
        ("https", LOG_IN, Some(Unreachable), Effect::None),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Some(format!("http://{}", listener.local_addr().unwrap()));
        let config = crate::config::OutboundConfig { proxy, ..Default::default() };
        let gate = Gate::new(Outbound::new(&config, &[].into(), |_| unreachable!()).into());
        let network = Network { any_public: true, origins: Vec::new() };
        let egress = Egress { network: &network, secrets: &[], traceparent: None };
        let serve = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            let mut lines = BufReader::new(&mut stream).lines();
            while !lines.next_line().await.unwrap().unwrap().is_empty() {}
            stream.write_all(answer.as_bytes()).await.unwrap();
        };
        let sent = gate.send(request("POST", &format!("{scheme}://shop.test")), &egress);
        let (Trip { reply, effect: reported, .. }, ()) = tokio::join!(sent, serve);
        let heard = reply.as_ref().err().map(|refusal| refusal.kind);
        assert_eq!((heard, reported), (kind, effect), "{scheme} {answer:?}: {reply:?}");
    }
}

#[test]
fn permit_makes_every_check_that_needs_no_io() {
    let network = Network { any_public: true, origins: Vec::new() };
    let get = |url: &str| request("GET", url);
    let with_body = |bytes| HttpRequest { body: vec![0; bytes].into(), ..get("https://a.test") };
    let bad_header = vec![("a b".into(), String::new())];
    for (request, expected) in [
        (with_body(MAX_BODY_BYTES), Ok(())),
        (with_body(MAX_BODY_BYTES + 1), Err(TooLarge)),
        (request("TRACE", "https://a.test"), Err(InvalidRequest)),
        (HttpRequest { headers: bad_header, ..get("https://a.test") }, Err(InvalidRequest)),
        (get(&format!("https://a.test/{}", "a".repeat(70_000))), Err(InvalidRequest)),
        (get("ftp://a.test"), Err(PermissionDenied)),
        (get("http://127.0.0.1"), Err(PermissionDenied)),
        (get("http://[::1]"), Err(PermissionDenied)),
    ] {
        assert_eq!(permit(&request, &network).map_err(|refusal| refusal.kind), expected);
    }
}
