//! JWTs of an issuer, beside a server's own tokens.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use crate::harness::{Mock, Project, assert_contains};
use crate::http::{Server, mcp};

const AUDIENCE: &str = "https://skills.test/mcp";
const OPS: &str = "the-token-of-the-operator";

struct Issuer {
    mock: Mock,
    /// The numbers of the keys that it publishes. With none, it is down.
    keys: Arc<Mutex<Vec<u8>>>,
}

fn key(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

impl Issuer {
    fn start() -> Self {
        let keys = Arc::new(Mutex::new(vec![1]));
        let about = async |headers: HeaderMap| {
            let url = format!("http://{}", headers["host"].to_str().unwrap());
            Json(json!({"issuer": url, "jwks_uri": format!("{url}/keys")}))
        };
        let published = keys.clone();
        let set = async move || {
            let jwk = |n: &u8| json!({"kty": "OKP", "crv": "Ed25519", "kid": n.to_string(), "x": URL_SAFE_NO_PAD.encode(key(*n).public_key())});
            let keys = Vec::from_iter(published.lock().iter().map(jwk));
            let strange = json!({"kty": "unheard-of"});
            if keys.is_empty() {
                Err(StatusCode::BAD_GATEWAY)
            } else {
                Ok(Json(json!({"keys": ([vec![strange], keys].concat())})))
            }
        };
        let router = Router::new()
            .route("/.well-known/openid-configuration", get(about))
            .route("/keys", get(set));
        Self { mock: Mock::start(router), keys }
    }

    /// A token of Ada's, with `changes` to its claims, that names one key and is signed by another.
    fn forge(&self, algorithm: &str, named: u8, signer: u8, changes: Value) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let mut claims = json!({"iss": self.mock.url, "aud": [AUDIENCE, "other"], "sub": "ada", "exp": now + 3600});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, it| !it.is_null());
        let head = json!({"alg": algorithm, "kid": named.to_string()});
        let signed = [head, claims].map(|it| URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(key(signer).sign(signed.as_bytes())))
    }

    fn token(&self, changes: Value) -> String {
        self.forge("EdDSA", 1, 1, changes)
    }
}

fn serve(issuer: &Issuer) -> (Project, Server) {
    let mut project = Project::new();
    project.env("OPS", OPS).probe("probe", "").probe("child", "invocation: {approval: required}");
    project.config(&format!(
        "tokens: [{{name: ops, env: OPS, admin: true}}]
oidc:
  issuer: {}
  audience: {AUDIENCE}
  scopes: [skills]
  roles:
    - {{claim: realm_access.roles, value: ops, admin: true}}
    - {{claim: scope, value: approve, approver: true, actors: [human]}}",
        issuer.mock.url
    ));
    let server = Server::start(&project);
    (project, server)
}

fn whoami() -> Value {
    json!({"arguments": {"steps": [{"op": "context"}]}})
}

#[tokio::test]
async fn only_a_sound_token_of_the_issuer_is_let_in() {
    let issuer = Issuer::start();
    let (_project, server) = serve(&issuer);
    let call = async |token: &str| server.call("probe", whoami()).token(token).await;
    let seen = call(&issuer.token(json!({}))).await.ok();
    assert_eq!(json!([seen["result"]["user"], seen["result"]["actor"]]), json!(["ada", "model"]));
    call(OPS).await.ok();
    for (token, expected) in [
        (issuer.token(json!({"exp": 1_000})), "expired"),
        (issuer.token(json!({"exp": null})), "lacks the claim `exp`"),
        (issuer.token(json!({"nbf": u32::MAX})), "not valid yet"),
        (issuer.token(json!({"aud": "other"})), "another audience"),
        (issuer.token(json!({"aud": null})), "lacks the claim `aud`"),
        (issuer.token(json!({"iss": "https://other.test"})), "another issuer"),
        (issuer.token(json!({"sub": ""})), "names no user"),
        (issuer.forge("EdDSA", 1, 2, json!({})), "not signed"),
        (issuer.forge("ES256", 1, 1, json!({})), "not signed"),
        (issuer.forge("HS256", 1, 1, json!({})), "shared secret"),
        (issuer.forge("none", 1, 1, json!({})), "no such token"),
    ] {
        assert_contains(call(&token).await.fails(401, "unauthorized"), expected);
    }
}

#[tokio::test]
async fn claims_decide_the_user_and_the_rights() {
    let issuer = Issuer::start();
    let (_project, server) = serve(&issuer);
    let [ada, bob, cy] = [
        json!({"scope": "approved"}),
        json!({"sub": "bob", "scope": "skills approve"}),
        json!({"sub": "cy", "realm_access": {"roles": ["staff", "ops"]}}),
    ]
    .map(|claims| issuer.token(claims));
    server.call("probe", json!({"user": "ada"})).token(&ada).await.ok();
    for body in [json!({"user": "bob"}), json!({"actor": "human"})] {
        server.call("probe", body).token(&ada).await.fails(403, "forbidden");
    }
    server
        .post("/v1/dispatch?format=openai&user=bob", json!([]))
        .token(&ada)
        .await
        .fails(403, "forbidden");
    let tool = json!({"name": "probe"});
    for (user, status) in [("ada", 200), ("bob", 403)] {
        for request in [server.call("probe", json!({})), mcp(&server, "tools/call", tool.clone())] {
            request.header("skillhost-user", user).token(&ada).await.has(status);
        }
    }
    server.call("probe", json!({"actor": "human"})).token(&bob).await.ok();

    let refused = server.call("child", json!({})).token(&ada).await.has(403);
    let approval = format!("/v1/approvals/{}", refused["error"]["approval_id"].as_str().unwrap());
    server.post(&approval, json!({})).token(&ada).await.fails(403, "forbidden");
    server.post(&approval, json!({})).token(&bob).await.ok();
    server.call("child", json!({})).token(&ada).await.ok();
    server.get("/v1/calls").token(&bob).await.fails(403, "forbidden");
    let row = &server.get("/v1/calls?skill=child").token(&cy).await.ok()[0];
    assert_eq!(json!([row["user"], row["approval"]["by"]]), json!(["ada", "oidc:bob"]));
}

#[tokio::test]
async fn keys_rotate_and_an_outage_fails_only_the_tokens_with_unknown_keys() {
    let issuer = Issuer::start();
    let (_project, server) = serve(&issuer);
    let [first, second, third] = [1, 2, 3].map(|n| issuer.forge("EdDSA", n, n, json!({})));
    let call = async |token: &str| server.call("probe", json!({})).token(token).await.status;
    assert_eq!([call(&first).await, call(&second).await], [200, 401]);
    *issuer.keys.lock() = vec![2];
    assert_eq!([call(&second).await, call(&first).await], [200, 401]);
    issuer.keys.lock().clear();
    assert_eq!([call(&third).await, call(&second).await, call(OPS).await], [503, 200, 200]);
}

#[tokio::test]
async fn a_client_is_told_where_to_sign_in() {
    let issuer = Issuer::start();
    let (_project, server) = serve(&issuer);
    let challenge = r#"Bearer resource_metadata="https://skills.test/.well-known/oauth-protected-resource/mcp", scope="skills""#;
    let refused = server.post("/mcp", json!({})).await;
    assert_eq!(
        (refused.status, refused.headers["www-authenticate"].to_str().unwrap()),
        (401, challenge)
    );
    let refused = server.post("/mcp", json!({})).token("stale").await;
    assert_eq!(
        refused.headers["www-authenticate"],
        format!(r#"{challenge}, error="invalid_token""#)
    );
    for path in ["", "/mcp"] {
        let metadata =
            server.get(&format!("/.well-known/oauth-protected-resource{path}")).await.ok();
        assert_eq!(
            json!([metadata["resource"], metadata["authorization_servers"]]),
            json!([AUDIENCE, [issuer.mock.url]])
        );
    }
    Server::start(&Project::new())
        .get("/.well-known/oauth-protected-resource")
        .await
        .fails(404, "not_found");
}
