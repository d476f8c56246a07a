//! Asking an MCP server what it offers, through the gate and outside any call.

use std::time::Duration;

use async_trait::async_trait;

use super::Dispatcher;
use crate::call::{ErrorKind, Failure, Lent};
use crate::catalog::Skill;
use crate::grants::Access;
use crate::remote::{self, Client, Line, Listing};
use crate::services::{HttpRequest, HttpResponse, Refusal};

/// A server that has to start first, with a list of many pages.
const LIST_TIMEOUT: Duration = Duration::from_secs(30);

impl Dispatcher {
    /// With the skill's own grants, or else with what it declares if it is `trusted`.
    pub async fn list_tools(
        &self,
        skill: &Skill,
        trusted: bool,
        lent: &Lent,
    ) -> Result<Listing, Failure> {
        let catalog = &self.rollouts.routes().catalog.clone();
        let mut access = match trusted {
            true => self.grants.as_if_granted(skill).access(skill, catalog, None)?,
            false => self.grants.access(skill, catalog, None)?,
        };
        self.equip(&mut access, lent)?;
        let (Some(remote), Some(endpoint)) = (skill.manifest.remote(), &access.endpoint) else {
            return Err(Failure::new(ErrorKind::InvalidHandler, "It has no server."));
        };
        let line = Direct { dispatcher: self, access: &access };
        let listing = tokio::time::timeout(
            LIST_TIMEOUT,
            remote::list_tools(Client::new(endpoint, &line), remote),
        );
        listing.await.map_err(|_| {
            Failure::new(ErrorKind::Timeout, "The server did not list its tools in time.")
        })?
    }
}

struct Direct<'a> {
    dispatcher: &'a Dispatcher,
    access: &'a Access,
}

#[async_trait]
impl Line for Direct<'_> {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        self.dispatcher.send(&request, self.access, None).await?.reply
    }

    async fn tidy(&self, request: HttpRequest) {
        _ = self.send(request).await;
    }
}
