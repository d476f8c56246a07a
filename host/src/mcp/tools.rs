//! Skills as tools.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    MetaObject, ProtocolVersion, Tool, ToolAnnotations,
};
use serde::Deserialize;
use serde_json::Value;

use super::consent::Retry;
use super::ended::{Ended, refusal};
use super::listing::{self, Listing};
use super::{Context, Paging, Reply, calls, screen};
use crate::Host;
use crate::arguments::advertised::{self, HEADER, Reader};
use crate::call::{Call, ErrorKind, Failure, Outcome};
use crate::catalog::{Skill, SkillKind};
use crate::providers::failure_json;

pub(super) fn list(host: &Host, listing: &Listing, paging: Paging) -> Reply<ListToolsResult> {
    let (skills, next_cursor) = listing::page(&listing.tools, paging, listing::PAGE)?;
    let mut list =
        ListToolsResult::with_all_items(skills.iter().map(|it| tool(host, it)).collect());
    list.next_cursor = next_cursor;
    Ok(list)
}

pub(super) fn tool(host: &Host, skill: &Skill) -> Tool {
    let scripted = host.scripted(skill);
    let skill = scripted.as_deref().unwrap_or(skill);
    let manifest = &skill.manifest;
    let input = advertised::parameters(&manifest.parameters, Reader::Mcp);
    let mut tool = Tool::new(skill.name().to_string(), manifest.description.clone(), input);
    let returns = manifest.returns().schema().filter(|_| skill.kind != SkillKind::Instructions);
    tool.output_schema = returns.map(|returns| Arc::new(advertised::returns(returns)));
    tool.with_annotations(annotations(host, skill))
}

/// The tool, if `rmcp` has headers to check against its arguments. This is asked for every call.
pub(super) fn with_headers(host: &Host, name: &str) -> Option<Tool> {
    fn mentions(value: &Value) -> bool {
        value.as_object().is_some_and(|map| map.contains_key(HEADER) || map.values().any(mentions))
    }
    let skill = host.skill(name).filter(|skill| mentions(&skill.manifest.parameters))?;
    Some(tool(host, &skill))
}

/// What the sandbox guarantees of a skill, and of all that it may call.
fn annotations(host: &Host, skill: &Skill) -> ToolAnnotations {
    let (mut changes, mut network) = (false, false);
    let mut note = |skill: &Skill| {
        let permissions = &skill.manifest.permissions;
        changes |= permissions.uses_network() || permissions.writes_files() || permissions.state;
        network |= permissions.uses_network();
        permissions.skills.clone()
    };
    let mut pending = note(skill);
    let mut seen = HashSet::new();
    while let Some(name) = pending.pop() {
        if let Some(child) = host.skill(name.as_str()).filter(|_| seen.insert(name)) {
            pending.extend(note(&host.offered(&child)));
        }
    }
    ToolAnnotations::new()
        .read_only(!changes)
        .destructive(changes)
        .idempotent(!changes)
        .open_world(network)
}

pub(super) async fn call(
    host: &Host,
    caller: Call,
    request: CallToolRequestParams,
    context: &Context,
) -> Reply<CallToolResponse> {
    let arguments = screen::arguments(request.arguments, context);
    let call = Call { skill: request.name.into_owned(), arguments, ..caller };
    let retry = Retry { state: request.request_state, responses: request.input_responses };
    match calls::run(host, call, retry, context).await? {
        // The protocol makes this one failure an error of the request.
        Ended::Outcome(Outcome { result: Err(failure), stage: None, .. })
            if failure.kind == ErrorKind::UnknownSkill =>
        {
            Err(refusal(&failure))
        }
        ended => Ok(response(ended, context)),
    }
}

pub(super) fn response(ended: Ended, context: &Context) -> CallToolResponse {
    let outcome = match ended {
        Ended::Outcome(outcome) => outcome,
        Ended::Question(question) => return question.into(),
        Ended::Declined(failure) => return result(Err(failure)).into(),
    };
    let mut meta = MetaObject::new();
    meta.insert("skillhost/call_id".into(), outcome.call_id.into());
    meta.insert("skillhost/version".into(), outcome.version.into());
    let result = match outcome.result {
        Ok(Value::Array(blocks)) if outcome.content => {
            let revision = context.protocol_version().unwrap_or_default();
            CallToolResult::success(blocks.iter().map(|it| block(it, &revision)).collect())
        }
        json => result(json),
    };
    result.with_meta(Some(meta)).into()
}

/// A client drops a whole result over one kind of block that its revision lacks.
fn block(block: &Value, revision: &ProtocolVersion) -> ContentBlock {
    let known = ContentBlock::deserialize(block).ok().filter(|block| match block {
        ContentBlock::Audio(_) => *revision >= ProtocolVersion::V_2025_03_26,
        ContentBlock::ResourceLink(_) => *revision >= ProtocolVersion::V_2025_06_18,
        _ => true,
    });
    known.unwrap_or_else(|| ContentBlock::text(crate::content::as_text(block)))
}

pub(super) fn result(result: Result<Value, Failure>) -> CallToolResult {
    match result {
        Ok(value) => CallToolResult::structured(value),
        // Not structured: clients would check it against the output schema.
        Err(failure) => {
            CallToolResult::error(vec![ContentBlock::text(failure_json(&failure).to_string())])
        }
    }
}

pub(super) fn unknown(name: &str) -> ErrorData {
    let name = crate::text::truncate(name, 64);
    ErrorData::invalid_params(format!("There is no tool `{name}`. Use `find_skill`."), None)
}
