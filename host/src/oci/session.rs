//! Requests to one repository. Any of them may be asked for a login, or told to slow down.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use bytes::{Bytes, BytesMut};
use docker_credential::DockerCredential;
use http::header::RETRY_AFTER;
use http::{HeaderMap, Method, StatusCode};
use indicatif::ProgressBar;
use oci_client::{Reference, RegistryOperation};
use parking_lot::Mutex;
use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use url::Url;

use super::login::{self, Challenge};
use crate::egress::Outbound;
use crate::error::Error;
use crate::text;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a registry may be silent during a pull.
const SILENCE: Duration = Duration::from_secs(60);
/// A registry is silent until an upload has ended. This fits the largest layer at 1 Mbit/s.
const SILENCE_IN_PUSH: Duration = Duration::from_secs(40 * 60);
/// After a 429 that names no pause. They outlast a limit for each second or half minute.
const PAUSES_IN_SECONDS: [u64; 5] = [1, 2, 4, 8, 16];
/// A longer pause means a quota for the hour or the day, which nobody waits for at a terminal.
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// Of a token or an error. Tokens that carry a certificate chain have a few KiB.
const MAX_NOTE_BYTES: u64 = 1 << 20;

pub(super) struct Session {
    pub reference: Reference,
    client: Client,
    /// Ends in `/v2/`.
    api: Url,
    scope: String,
    /// A fault matters only if a login is wanted.
    credentials: Result<Option<DockerCredential>, String>,
    pass: Mutex<Option<Pass>>,
}

/// What the registry's last challenge is answered with.
enum Pass {
    Password(String, String),
    Token(String),
}

impl Session {
    pub async fn open(
        reference: Reference,
        operation: RegistryOperation,
        outbound: &Outbound,
    ) -> Result<Self, Error> {
        let (silence, actions) = match operation {
            RegistryOperation::Push => (SILENCE_IN_PUSH, "pull,push"),
            RegistryOperation::Pull => (SILENCE, "pull"),
        };
        let client = outbound.client(true).and_then(|client| {
            Ok(client.connect_timeout(CONNECT_TIMEOUT).read_timeout(silence).build()?)
        });
        let scheme = if is_loopback(reference.registry()) { "http" } else { "https" };
        let api = format!("{scheme}://{}/v2/", reference.resolve_registry()).parse();
        let session = Self {
            client: client
                .map_err(|it| Error::Unavailable(format!("cannot set up TLS: {it:#}")))?,
            api: api.map_err(|it| Error::Invalid(format!("that is not a registry: {it}")))?,
            scope: format!("repository:{}:{actions}", reference.repository()),
            credentials: login::credentials(reference.registry()),
            pass: Mutex::default(),
            reference,
        };
        // Some registries say how to log in only here, and others only later.
        let greet = || session.client.get(session.api.clone()).timeout(SILENCE);
        if let Some(challenge) = Challenge::of(session.patiently(greet).await?.headers()) {
            session.log_in(challenge).await?;
        }
        Ok(session)
    }

    /// `path` starts from the repository.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.api.clone();
        url.set_path(&format!("/v2/{}/{path}", self.reference.repository()));
        url
    }

    /// Logs in if it is asked to, which is also how a token that has expired is replaced.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Error> {
        // Uploads and redirects may lead to a storage service, which gets no login.
        let is_ours = |url: &Url| url.origin() == self.api.origin();
        let request = || {
            let request = fill(self.client.request(method.clone(), url.clone()));
            match self.pass.lock().as_ref().filter(|_| is_ours(url)) {
                Some(Pass::Password(user, password)) => request.basic_auth(user, Some(password)),
                Some(Pass::Token(token)) => request.bearer_auth(token),
                None => request,
            }
        };
        let response = self.patiently(&request).await?;
        let is_asked = response.status() == StatusCode::UNAUTHORIZED && is_ours(response.url());
        match Challenge::of(response.headers()).filter(|_| is_asked) {
            Some(challenge) => {
                self.log_in(challenge).await?;
                self.patiently(&request).await
            }
            None => Ok(response),
        }
    }

    /// Passes a success on, and explains anything else.
    pub async fn accept(&self, response: Response) -> Result<Response, Error> {
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(self.denied()),
            status => {
                let note = self.note(response).await.unwrap_or_default();
                Err(self.unreachable(match note["errors"][0]["message"].as_str() {
                    Some(why) => format!("it answered {status}: {:?}", text::truncate(why, 500)),
                    None => format!("it answered {status}"),
                }))
            }
        }
    }

    /// `None` as soon as there is more than `limit`.
    pub async fn read(
        &self,
        mut response: Response,
        limit: u64,
        bar: &ProgressBar,
    ) -> Result<Option<Bytes>, Error> {
        let mut bytes = BytesMut::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failed(error))? {
            if (bytes.len() + chunk.len()) as u64 > limit {
                return Ok(None);
            }
            bytes.extend_from_slice(&chunk);
            bar.inc(chunk.len() as u64);
        }
        Ok(Some(bytes.freeze()))
    }

    pub fn refuse(&self, fault: impl Display) -> Error {
        Error::Refused(format!("cannot use oci://{}: {fault}", self.reference))
    }

    pub fn unreachable(&self, cause: impl Display) -> Error {
        let registry = self.reference.registry();
        Error::Unavailable(format!("cannot use the registry {registry}: {cause}"))
    }

    async fn log_in(&self, challenge: Challenge) -> Result<(), Error> {
        let credentials = self.credentials.as_ref().ok().and_then(Option::as_ref);
        let pass = match (challenge, credentials) {
            (Challenge::Basic, Some(DockerCredential::UsernamePassword(user, password))) => {
                Pass::Password(user.clone(), password.clone())
            }
            // The repository may be a public one.
            (Challenge::Basic, _) => return Ok(()),
            (Challenge::Bearer { realm, service }, _) => {
                let (client, service) = (&self.client, service.as_deref());
                let ask =
                    || login::ask_for_token(client, &realm, service, &self.scope, credentials);
                let response = self.patiently(|| ask().timeout(SILENCE)).await?;
                // OAuth refuses a refresh token with a 400.
                if response.status().is_client_error() {
                    return Err(self.denied());
                }
                let note = self.note(self.accept(response).await?).await?;
                let mut tokens =
                    ["token", "access_token"].into_iter().map(|key| note[key].as_str());
                let token = tokens.find_map(|token| token.filter(|it| !it.is_empty()));
                Pass::Token(token.ok_or_else(|| self.unreachable("it gave no token"))?.to_owned())
            }
        };
        *self.pass.lock() = Some(pass);
        Ok(())
    }

    /// A 429 means that nothing was done, so any request may be sent again.
    async fn patiently(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, Error> {
        let mut pauses = PAUSES_IN_SECONDS.into_iter().map(Duration::from_secs);
        loop {
            let response = request().send().await.map_err(|error| self.failed(error))?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                return Ok(response);
            }
            let busy =
                |when: &str| self.unreachable(format!("it limits requests; try again {when}"));
            let usual = pauses.next().ok_or_else(|| busy("later"))?;
            let pause = retry_after(response.headers(), SystemTime::now()).unwrap_or(usual);
            if pause > MAX_PAUSE {
                return Err(busy(&format!("in {}", humantime::format_duration(pause))));
            }
            tracing::warn!("the registry limits requests; waiting {} s", pause.as_secs());
            tokio::time::sleep(pause).await;
        }
    }

    /// A short answer in JSON, or else null.
    async fn note(&self, response: Response) -> Result<Value, Error> {
        let bytes = self.read(response, MAX_NOTE_BYTES, &ProgressBar::hidden()).await?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    fn failed(&self, error: reqwest::Error) -> Error {
        // The URL may be a signed one.
        self.unreachable(format!("{:#}", anyhow::Error::from(error.without_url())))
    }

    fn denied(&self) -> Error {
        let why = match &self.credentials {
            Err(fault) => format!("Docker's credentials cannot be used ({fault})"),
            Ok(None) => "the registry wants a login".to_owned(),
            Ok(Some(_)) => "the registry does not allow this with your credentials".to_owned(),
        };
        self.refuse(format!("{why}; run `docker login {}`", self.reference.registry()))
    }
}

/// In whole seconds, rounded up.
fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || {
        let left = httpdate::parse_http_date(value).ok()?.duration_since(now).ok()?;
        Some(left.as_secs() + u64::from(left.subsec_nanos() > 0))
    };
    value.parse().ok().or_else(until_date).map(Duration::from_secs)
}

/// As with Docker, a registry on this machine needs no TLS.
fn is_loopback(registry: &str) -> bool {
    Url::parse(&format!("http://{registry}")).is_ok_and(|url| match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_given_in_seconds_or_as_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_millis(10_500);
        for (value, expected) in [
            ("7", Some(7)),
            ("Thu, 01 Jan 1970 00:00:30 GMT", Some(20)),
            ("Thu, 01 Jan 1970 00:00:01 GMT", None),
            ("-1", None),
            ("soon", None),
        ] {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]);
            assert_eq!(retry_after(&headers, now), expected.map(Duration::from_secs), "{value}");
        }
    }

    #[test]
    fn only_this_machine_is_reached_without_tls() {
        for registry in ["localhost", "localhost:5000", "127.0.0.1:5000", "[::1]:5000"] {
            assert!(is_loopback(registry), "{registry}");
        }
        for registry in ["localhost.example", "127.0.0.1.example", "10.0.0.1:5000"] {
            assert!(!is_loopback(registry), "{registry}");
        }
    }
}
