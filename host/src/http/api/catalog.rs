//! What there is to call. Callers see only what their actor may ask for.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::Actor;
use crate::dispatch::Searcher;
use crate::host::SkillInfo;
use crate::http::endpoint::{Answer, Nothing, Request};
use crate::http::labels::{CONVERSATION, USER, label};
use crate::http::tokens::Holder;
use crate::manifest::Invocation;
use crate::policy::Decision;
use crate::providers::{self, Format};
use crate::router::Route;

/// Those of a search.
pub(super) const HEADERS: &[&str] = &[USER, CONVERSATION];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolsQuery {
    format: Format,
    /// One of the token's actors. Defaults to its first.
    actor: Option<Actor>,
}

pub(super) async fn tools(
    Request { app, holder, query, .. }: Request<ToolsQuery>,
) -> Answer<Value> {
    Ok(Json(providers::tools(&app.host, query.format, holder.actor(query.actor)?)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RouteRequest {
    /// What the user said. `/name arguments` is an explicit request.
    text: String,
    /// One of the token's actors. Defaults to its first.
    actor: Option<Actor>,
    /// With `router.capture`, the text is kept with this conversation's next successful call.
    conversation: Option<String>,
    /// The person whose text it is.
    user: Option<String>,
}

pub(super) async fn route(request: Request<Nothing, RouteRequest>) -> Answer<Route> {
    let Request { app, holder, headers, body, .. } = request;
    let user = holder.user(label(&headers, USER, body.user)?)?;
    let conversation = label(&headers, CONVERSATION, body.conversation)?;
    let (token, user) = (holder.name.as_deref(), user.as_deref());
    let searcher =
        conversation.as_deref().map(|it| Searcher { token, conversation: Some(it), user });
    let route = app.host.search(&body.text, holder.actor(body.actor)?, searcher).await?;
    Ok(Json(if holder.admin { route } else { route.without_blocked() }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListQuery {
    /// One of the token's actors. Defaults to its first.
    actor: Option<Actor>,
    /// Only the skills with this tag.
    tag: Option<String>,
}

pub(super) async fn list(request: Request<ListQuery>) -> Answer<Vec<SkillInfo>> {
    let Request { app, holder, query, .. } = request;
    let mut skills = app.host.eligible(holder.actor(query.actor)?);
    if let Some(tag) = query.tag.as_deref().map(str::to_lowercase) {
        skills.retain(|skill| skill.manifest.tags.iter().any(|it| it.to_lowercase() == tag));
    }
    Ok(Json(skills.iter().map(|skill| app.host.info(skill)).collect()))
}

pub(super) async fn token(request: Request) -> Answer<Holder> {
    Ok(Json(Holder::clone(&request.holder)))
}

/// The part of a skill's description that takes no reading of its files.
#[derive(Serialize, JsonSchema)]
pub(super) struct CatalogEntry {
    #[serde(flatten)]
    info: SkillInfo,
    permission_lines: Vec<String>,
    /// Why this host would refuse every call to it, such as for want of a grant.
    denial: Option<String>,
    invocation: Invocation,
    actors: Vec<Decision>,
}

pub(super) async fn all(Request { app, .. }: Request) -> Answer<Vec<CatalogEntry>> {
    let entries = app.host.skills().into_iter().map(|skill| CatalogEntry {
        info: app.host.info(&skill),
        permission_lines: app.host.offered(&skill).manifest.permissions.lines(),
        denial: app.host.denial(&app.host.offered(&skill)),
        invocation: skill.manifest.invocation.clone(),
        actors: Actor::ALL.iter().map(|actor| app.host.decide(&skill, *actor)).collect(),
    });
    Ok(Json(entries.collect()))
}

pub(super) async fn show(request: Request) -> Answer<Value> {
    Ok(Json(request.app.host.describe(&request.subject).await?))
}
