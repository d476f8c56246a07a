//! The habits of hosted registries, all in one mock.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::logged_out;
use crate::harness::{Mock, Project, assert_contains};

/// It answers `/v2/` to anyone, turns each kind of request away once with a 429, wants an identity
/// token, and takes neither an empty blob nor many layers.
#[derive(Default)]
struct Hosted {
    stored: HashMap<String, Bytes>,
    slowed: Vec<(Method, bool)>,
    pause: u32,
    /// Tokens of an earlier generation have expired.
    generation: u32,
}

impl Hosted {
    fn start(self) -> Mock {
        let it = Arc::new(Mutex::new(self));
        Mock::start(Router::new().fallback(
            async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
                it.lock().answer(method, &uri, &headers, body)
            },
        ))
    }

    fn answer(&mut self, method: Method, uri: &Uri, headers: &HeaderMap, body: Bytes) -> Response {
        let (path, kind) = (uri.path(), (method.clone(), uri.path() == "/token"));
        if path == "/v2/" {
            return StatusCode::OK.into_response();
        }
        if !self.slowed.contains(&kind) {
            self.slowed.push(kind);
            let pause = [("retry-after", self.pause.to_string())];
            return (StatusCode::TOO_MANY_REQUESTS, pause).into_response();
        }
        if path == "/token" {
            let form: HashMap<_, _> = url::form_urlencoded::parse(&body).into_owned().collect();
            let has = |key: &str, value: &str| form.get(key).is_some_and(|it| it == value);
            let is_right = has("grant_type", "refresh_token") && has("refresh_token", "a+b&c");
            let status = if is_right { StatusCode::OK } else { StatusCode::BAD_REQUEST };
            let token = json!({"access_token": format!("t{}", self.generation)});
            return (status, token.to_string()).into_response();
        }
        let pass = format!("Bearer t{}", self.generation);
        if headers.get("authorization").is_none_or(|it| *it != *pass) {
            let realm =
                format!("Bearer realm=\"http://{}/token\"", headers["host"].to_str().unwrap());
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", realm)]).into_response();
        }
        let name = path.rsplit(['/', ':']).next().unwrap();
        match method {
            Method::POST => (StatusCode::ACCEPTED, [("location", "/upload?id=1")]).into_response(),
            Method::PUT if body.is_empty() => StatusCode::BAD_REQUEST.into_response(),
            Method::PUT if path == "/upload" => {
                let digest = uri.query().unwrap().strip_prefix("id=1&digest=sha256%3A").unwrap();
                self.stored.insert(digest.to_owned(), body);
                StatusCode::CREATED.into_response()
            }
            Method::PUT => {
                let manifest: Value = serde_json::from_slice(&body).unwrap();
                assert!(manifest["layers"].as_array().unwrap().len() <= 500);
                self.stored.insert(name.to_owned(), body);
                StatusCode::CREATED.into_response()
            }
            _ => {
                // So a pull's token expires between its manifest and its layers.
                self.generation += u32::from(path.contains("/manifests/"));
                self.stored.get(name).cloned().ok_or(StatusCode::NOT_FOUND).into_response()
            }
        }
    }
}

fn log_in(project: &Project, registry: &Mock, token: &str) {
    let auths = json!({"auths": {registry.address.to_string(): {"identitytoken": token}}});
    project.write("docker/config.json", auths.to_string());
}

#[test]
fn a_skill_with_an_empty_file_or_with_many_goes_there_and_back() {
    for (files, text) in [(1, ""), (600, "text"), (1, "text")] {
        let (project, registry) = (logged_out(), Hosted::default().start());
        log_in(&project, &registry, "a+b&c");
        project.write("notes/SKILL.md", "---\ndescription: Takes notes.\n---\nWrite it down.");
        (0..files).for_each(|n| _ = project.write(&format!("notes/scripts/{n}.py"), text));
        let tag = format!("oci://{}/notes:1", registry.address);
        let push = || project.cli(["push", "notes", &tag, "--json"]).ok().json();
        let pushed = push();
        assert_eq!(push(), pushed);

        project.cli(["deploy", &tag]).ok();
        project.cli(["call", "notes"]).ok();
        assert_eq!(project.cli(["calls", "--json"]).ok().json()[0]["digest"], pushed["digest"]);
    }
}

#[test]
fn a_refused_identity_token_and_a_long_pause_are_explained() {
    for (pause, expected) in [(0, "with your credentials"), (7200, "try again in 2h")] {
        let (project, registry) = (logged_out(), Hosted { pause, ..Hosted::default() }.start());
        log_in(&project, &registry, "close-sesame");
        let ran = project.cli(["deploy", &format!("oci://{}/notes:1", registry.address)]).exits(1);
        assert_contains(&ran.stderr, expected);
        assert!(!ran.stderr.contains("sesame"), "{ran:?}");
    }
}
