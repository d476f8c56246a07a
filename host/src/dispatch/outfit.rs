//! Gives a call's secrets their values, and has each value masked from then on.

use super::Dispatcher;
use crate::call::{Failure, Lent};
use crate::config::SecretSource;
use crate::credentials::Credentials;
use crate::egress::{Egress, Trip};
use crate::grants::Access;
use crate::services::{HttpRequest, Refusal};

impl Dispatcher {
    /// Fills in those that a caller or a file has. A caller's are masked by the call's own row.
    pub(super) fn equip(&self, access: &mut Access, lent: &Lent) -> Result<(), Failure> {
        for pending in &access.pending {
            let secret = Credentials::at_hand(pending, lent)?;
            if let (Some(secret), SecretSource::File(_)) = (&secret, &pending.source) {
                self.redaction.rotate(secret);
            }
            access.secrets.extend(secret);
        }
        Ok(())
    }

    /// One request through the gate, with the tokens that it needs, or why there are none. A 401 to
    /// a token that may have been revoked says that the request was not acted on, so it goes once
    /// more with a new one.
    pub(super) async fn send(
        &self,
        request: &HttpRequest,
        access: &Access,
        traceparent: Option<&str>,
    ) -> Result<Trip, Refusal> {
        let mut is_first = true;
        loop {
            let outfit = self.credentials.outfit(&access.pending, request).await?;
            outfit.tokens.iter().for_each(|token| self.redaction.rotate(token));
            let secrets = &[&access.secrets[..], &outfit.tokens].concat();
            let egress = Egress { network: &access.network, secrets, traceparent };
            let trip = self.gate.send(request.clone(), &egress).await;
            // Whoever redirected it may have acted on it.
            let is_refused =
                !trip.was_redirected && trip.reply.as_ref().is_ok_and(|it| it.status == 401);
            if !(is_refused && std::mem::take(&mut is_first) && outfit.discard()) {
                return Ok(trip);
            }
        }
    }
}
