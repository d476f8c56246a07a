//! The operator's proxy and root certificates. Only the proxy knows where `shop.test` is.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::tls::{authority, serve};
use super::{HTTP_OPS, probes};
use crate::harness::{Mock, Project, assert_contains};

const PASSWORD: &str = "open-sesame";
/// `ada:open-sesame`
const LOGIN: &str = "YWRhOm9wZW4tc2VzYW1l";

/// Its tunnels all lead to one server. It answers plain HTTP itself, by quoting the request.
struct Proxy {
    address: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    fn start(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let it =
            Self { address: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let (heads, server) = (it.heads.clone(), server.replace("https://", ""));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (heads, server) = (heads.clone(), server.clone());
                thread::spawn(move || Self::answer(client, &server, &heads));
            }
        });
        it
    }

    fn answer(mut client: TcpStream, server: &str, heads: &Mutex<Vec<String>>) -> io::Result<()> {
        let mut reader = BufReader::new(client.try_clone()?);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        heads.lock().push(head.clone());
        if !head.starts_with("CONNECT") {
            let length = head.len();
            let fields = format!("connection: close\r\ncontent-length: {length}");
            write!(client, "HTTP/1.1 200 OK\r\n{fields}\r\n\r\n{head}")?;
            return io::copy(&mut reader, &mut io::sink()).map(drop);
        }
        let mut up = TcpStream::connect(server)?;
        let mut down = up.try_clone()?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        thread::spawn(move || io::copy(&mut reader, &mut up));
        io::copy(&mut down, &mut client).map(drop)
    }
}

/// A project behind a proxy, which leads to a server that only an extra root vouches for.
fn behind_proxy(permissions: &str) -> (Project, Proxy) {
    let (mut project, issuer) = (probes(&format!("permissions: {permissions}")), authority("ours"));
    let proxy = Proxy::start(&serve(&issuer, "shop.test"));
    let pem = format!("\u{feff}{}", issuer.pem().replace('\n', "\r\n"));
    project.env("PROXY_PASSWORD", PASSWORD).write("our roots.pem", pem);
    project.config(&config(&proxy.address));
    (project, proxy)
}

fn config(proxy: &str) -> String {
    format!(
        "outbound:\n  proxy: http://{proxy}\n  proxy_user: ada\n  proxy_password_env: \
         PROXY_PASSWORD\n  root_certificates: [our roots.pem]\n"
    )
}

fn fetch(project: &Project, url: &str) -> Value {
    let arguments = json!({"all": true, "steps": HTTP_OPS.map(|op| json!({"op": op, "url": url}))});
    let call = project.cli(["--trust", "--json", "call", "probe", &arguments.to_string()]);
    call.ok().json()["result"].take()
}

#[test]
fn requests_pass_the_proxy_and_its_login_reaches_no_guest() {
    let (project, proxy) = behind_proxy("{network: true}");
    let sealed = fetch(&project, "https://shop.test");
    assert_eq!([&sealed[0]["body"], &sealed[1]["body"]], ["sealed"; 2], "{sealed}");
    assert_contains(fetch(&project, "https://other.test").to_string(), "certificate");

    let quoted = fetch(&project, "http://shop.test/a").to_string();
    assert_contains(&quoted, "GET http://shop.test/a ");
    assert_eq!(quoted.matches("Basic [proxy login]").count(), 2, "{quoted}");
    assert!(proxy.heads.lock().iter().all(|head| head.contains(LOGIN)));
    assert!(!project.store_holds(LOGIN) && !project.store_holds(PASSWORD));

    project.probe("probe", "permissions: {environment: [PROXY_PASSWORD]}");
    assert_contains(project.cli(["--trust", "call", "probe"]).run().stderr, "no skill may read");
}

#[test]
fn the_gate_still_checks_origins_and_this_machine_is_reached_directly() {
    let local = Mock::start(axum::Router::new().fallback(async || "local"));
    let (project, proxy) = behind_proxy(&format!("{{network: [{}]}}", local.url));
    assert_eq!(fetch(&project, &local.url)[0]["body"], "local");
    assert_eq!(fetch(&project, "https://shop.test")[0]["error"], "permission_denied");
    project.probe("probe", "permissions: {network: true}");
    for url in [local.url.clone(), local.url.replace("127.0.0.1", "localhost")] {
        assert_eq!(fetch(&project, &url)[0]["error"], "permission_denied");
    }
    assert_eq!(*proxy.heads.lock(), [""; 0]);
}

#[test]
fn the_webhook_and_registries_take_the_same_way() {
    let (project, proxy) = behind_proxy("{}");
    // That the answer is read at all shows that the tunnel and the root both held.
    let pulled = project.cli(["deploy", "oci://shop.test/probe:1"]).exits(1);
    assert_contains(pulled.stderr, "not an OCI manifest");

    project.config(&(config(&proxy.address) + "webhook: http://shop.test/hook"));
    project.probe_in("next", "probe", "version: 9.0.0").cli(["deploy", "next"]).ok();
    project.cli(["rollout", "rollback", "probe"]).ok();
    let heard = proxy.heads.lock().pop().unwrap();
    assert!(heard.starts_with("POST http://shop.test/hook ") && heard.contains(LOGIN), "{heard}");
}

#[test]
fn a_faulty_setting_is_named_and_no_password_is_quoted() {
    let project = Project::new();
    project.write("key.pem", PASSWORD);
    for (outbound, expected) in [
        ("proxy: 'http://ada:open-sesame@proxy.test'", "leave out the login"),
        ("proxy: 'proxy.test:3128'", "write it as http://HOST:PORT"),
        ("proxy: 'socks5://proxy.test'", "write it as http://HOST:PORT"),
        ("proxy: 'http://proxy.test', proxy_user: ada", "give both"),
        ("proxy: 'http://proxy.test', proxy_user: ada, proxy_password_env: sesame", "is not set"),
        ("proxy: 'http://proxy.test', direct: [.corp.test]", "is not an origin"),
        ("direct: ['https://corp.test']", "need a `proxy`"),
        ("root_certificates: [absent.pem]", "cannot use absent.pem"),
        ("root_certificates: [key.pem]", "it has no `-----BEGIN CERTIFICATE"),
    ] {
        project.config(&format!("outbound: {{{outbound}}}"));
        for command in [&["check"][..], &["call", "probe"]] {
            let ran = project.cli(command).run();
            let said = ran.stdout + &ran.stderr;
            assert!(ran.code != 0 && said.contains(expected) && !said.contains("sesame"), "{said}");
        }
    }
}

mod external {
    use std::process::{Child, Command, Stdio};

    use super::*;
    use crate::fleet::postgres::free_port;
    use crate::harness::eventually;

    struct Running(Child);

    impl Drop for Running {
        fn drop(&mut self) {
            self.0.kill().and_then(|()| self.0.wait()).ok();
        }
    }

    #[tokio::test]
    #[ignore = "external: needs tinyproxy"]
    async fn tinyproxy_takes_the_login_and_carries_both_schemes() {
        let ((mut project, next), port) = (behind_proxy("{network: true}"), free_port());
        // The mock stands in for the internet, so that no name is looked up.
        let settings = format!(
            "Port {port}\nListen 127.0.0.1\nTimeout 60\nMaxClients 9\nBasicAuth ada {PASSWORD}\n\
             Upstream http {}\n",
            next.address
        );
        let address = format!("127.0.0.1:{port}");
        project.write("tinyproxy.conf", settings).config(&config(&address));
        let mut command = Command::new("tinyproxy");
        command.args(["-d", "-c", "tinyproxy.conf"]).current_dir(project.root());
        let _running = Running(command.stdout(Stdio::null()).spawn().expect("no tinyproxy"));
        eventually("tinyproxy listens", async || TcpStream::connect(&address).is_ok()).await;

        assert_eq!(fetch(&project, "https://shop.test")[0]["body"], "sealed");
        assert_contains(fetch(&project, "http://shop.test/a").to_string(), "shop.test:80/a");
        let passed = next.heads.lock().len();

        project.env("PROXY_PASSWORD", "close-sesame");
        assert_eq!(fetch(&project, "https://shop.test")[0]["error"], "unreachable");
        assert_eq!(next.heads.lock().len(), passed);
    }
}
