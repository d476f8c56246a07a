//! A whole reply, on its way from the wire to the guest.

use std::borrow::Cow;

use bytes::{Bytes, BytesMut};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap, TRANSFER_ENCODING};
use url::Url;

use super::coding::{self, Coding, Undecodable};
use super::echo::Echoes;
use super::hop::origin;
use super::{MAX_BODY_BYTES, client, too_large};
use crate::services::{HttpResponse, Refusal, RefusalKind};

/// Searching this much usually takes no longer than handing it to another thread.
const MAX_INLINE_BYTES: usize = 8 << 10;

pub(super) struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Bytes,
}

impl Reply {
    pub async fn read(mut response: reqwest::Response, url: &Url) -> Result<Self, Refusal> {
        if response.content_length().is_some_and(|length| length > MAX_BODY_BYTES as u64) {
            return Err(too_large("response"));
        }
        let mut body = BytesMut::new();
        while let Some(chunk) = response.chunk().await.map_err(|e| client::refusal(e, url))? {
            if body.len() + chunk.len() > MAX_BODY_BYTES {
                return Err(too_large("response"));
            }
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Self { status: response.status().as_u16(), headers, body: body.freeze() })
    }

    pub fn untouched(self) -> HttpResponse {
        let headers = self.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        HttpResponse { status: self.status, headers: headers.collect(), body: self.body }
    }

    /// Decompressed, and with no secret in it. A reply that cannot be searched is withheld.
    pub async fn scrubbed(self, echoes: Echoes, url: &Url) -> Result<HttpResponse, Refusal> {
        let withheld = |why: &dyn std::fmt::Display| {
            let message = format!(
                "{} got the request, but its answer cannot be searched for secrets: {why}",
                origin(url)
            );
            Refusal::new(RefusalKind::OutcomeUnknown, message)
        };
        // The reply to a HEAD names the codings of a body that it does not have.
        let codings =
            if self.body.is_empty() { Ok(vec![]) } else { coding::applied(&self.headers) };
        let codings = codings.map_err(|why| withheld(&why))?;
        let head: usize = self.headers.iter().map(|(k, v)| k.as_str().len() + v.len()).sum();
        let scrubbed = if codings.is_empty() && head + self.body.len() <= MAX_INLINE_BYTES {
            self.scrub(&codings, &echoes)
        } else {
            let work = tokio::task::spawn_blocking(move || self.scrub(&codings, &echoes));
            work.await.map_err(|_| withheld(&"the search was cut short"))?
        };
        scrubbed.map_err(|why| match why {
            Undecodable::TooLarge => too_large("decompressed response"),
            why => withheld(&why),
        })
    }

    fn scrub(self, codings: &[Coding], echoes: &Echoes) -> Result<HttpResponse, Undecodable> {
        let Self { status, mut headers, mut body } = self;
        for coding in codings.iter().rev() {
            body = coding.undo(&body)?.into();
        }
        let mut changed = !codings.is_empty();
        if changed {
            headers.remove(CONTENT_ENCODING);
        }
        if let Cow::Owned(scrubbed) = echoes.bytes(&body) {
            (body, changed) = (scrubbed.into(), true);
        }
        if changed {
            headers.remove(TRANSFER_ENCODING);
            headers.insert(CONTENT_LENGTH, body.len().into());
        }
        let in_names = echoes.in_lower_case();
        let headers = headers.iter().map(|(name, value)| {
            let value = String::from_utf8_lossy(&echoes.bytes(value.as_bytes())).into_owned();
            (in_names.text(name.as_str()), value)
        });
        Ok(HttpResponse { status, headers: headers.collect(), body })
    }
}
