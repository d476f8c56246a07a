//! Docker's credentials, and what a registry asks for.

use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use reqwest::{Client, RequestBuilder};
use url::{Url, form_urlencoded};

use crate::yaml;

#[derive(Debug, PartialEq)]
pub(super) enum Challenge {
    Basic,
    /// A token is to be had at `realm`.
    Bearer {
        realm: Url,
        service: Option<String>,
    },
}

impl Challenge {
    /// A token is preferred, since strangers may get one too.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|it| it.to_str().ok());
        let offers = values.flat_map(http_auth::ChallengeParser::new).flatten();
        let known = offers.filter_map(|offer| {
            let param = |wanted: &str| {
                let found = offer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
                found.map(|(_, value)| value.to_unescaped())
            };
            match &*offer.scheme.to_ascii_lowercase() {
                "basic" => Some(Self::Basic),
                "bearer" => Some(Self::Bearer {
                    realm: param("realm")?.parse().ok()?,
                    service: param("service"),
                }),
                _ => None,
            }
        });
        known.min_by_key(|it| *it == Self::Basic)
    }
}

/// Docker's token protocol. An identity token is an OAuth 2 refresh token.
pub(super) fn ask_for_token(
    client: &Client,
    realm: &Url,
    service: Option<&str>,
    scope: &str,
    credentials: Option<&DockerCredential>,
) -> RequestBuilder {
    let wanted = service.map(|it| ("service", it)).into_iter().chain([("scope", scope)]);
    if let Some(DockerCredential::IdentityToken(token)) = credentials {
        let grant =
            [("grant_type", "refresh_token"), ("client_id", "skillhost"), ("refresh_token", token)];
        let mut form = form_urlencoded::Serializer::new(String::new());
        return client
            .post(realm.clone())
            .header(http::header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form.extend_pairs(wanted).extend_pairs(grant).finish());
    }
    let mut url = realm.clone();
    url.query_pairs_mut().extend_pairs(wanted);
    match credentials {
        Some(DockerCredential::UsernamePassword(user, password)) => {
            client.get(url).basic_auth(user, Some(password))
        }
        _ => client.get(url),
    }
}

pub(super) fn credentials(registry: &str) -> Result<Option<DockerCredential>, String> {
    use CredentialRetrievalError::*;
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    let folder = std::env::var_os("DOCKER_CONFIG").map(PathBuf::from);
    let folder = folder.or_else(|| Some(dirs::home_dir()?.join(".docker")));
    let Some(file) = folder.map(|it| it.join("config.json")).filter(|it| it.exists()) else {
        return Ok(None);
    };
    let config = std::fs::read(&file).map_err(|it| it.to_string()).and_then(|it| yaml::decode(&it));
    let config = config.map_err(|error| format!("{}: {error}", file.display()))?;
    match docker_credential::get_credential_from_reader(config.as_bytes(), server) {
        Ok(credentials) => Ok(Some(credentials)),
        Err(NoCredentialConfigured) => Ok(None),
        Err(ConfigReadError) => Err(format!("{} is not valid JSON", file.display())),
        // What the helper printed may hold a secret.
        Err(HelperFailure { helper, .. }) => Err(format!("`{helper}` has none for this registry")),
        Err(other) => Err(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_is_read_in_any_case_and_order() {
        let bearer = |service: Option<&str>| {
            let realm = "https://a.test/t".parse().unwrap();
            Some(Challenge::Bearer { realm, service: service.map(str::to_owned) })
        };
        for (header, expected) in [
            (r#"Basic realm="a""#, Some(Challenge::Basic)),
            (r#"bearer Service="a,b",REALM="https://a.test/t""#, bearer(Some("a,b"))),
            (r#"Basic realm="a", Bearer realm="https://a.test/t""#, bearer(None)),
            (r#"Bearer realm="nowhere""#, None),
            ("Negotiate", None),
        ] {
            let headers = HeaderMap::from_iter([(WWW_AUTHENTICATE, header.parse().unwrap())]);
            assert_eq!(Challenge::of(&headers), expected, "{header}");
        }
    }
}
