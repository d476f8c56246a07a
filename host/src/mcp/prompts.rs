//! Instruction skills as prompts, which a person picks by name.

use rmcp::ErrorData;
use rmcp::model::{
    CompleteRequestParams, CompleteResult, CompletionInfo, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, ListPromptsResult, Prompt, PromptArgument, PromptMessage,
    Reference, Role,
};
use serde_json::Value;

use super::consent::Retry;
use super::ended::{Ended, refusal};
use super::listing::{self, Listing};
use super::{Context, Paging, Reply, calls};
use crate::Host;
use crate::call::{Actor, Call};
use crate::catalog::{Skill, SkillKind};
use crate::instructions::READ_FILE;
use crate::text::truncate;

pub(super) fn list(listing: &Listing, paging: Paging) -> Reply<ListPromptsResult> {
    let (skills, next_cursor) = listing::page(&listing.prompts, paging, listing::PAGE)?;
    let mut list = ListPromptsResult::with_all_items(skills.iter().map(|it| prompt(it)).collect());
    list.next_cursor = next_cursor;
    Ok(list)
}

pub(super) fn prompt(skill: &Skill) -> Prompt {
    let schema = &skill.manifest.parameters;
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let properties = schema["properties"].as_object().into_iter().flatten();
    let arguments = properties.filter(|(name, _)| *name != READ_FILE).map(|(name, property)| {
        let mut argument =
            PromptArgument::new(name).with_required(required.iter().any(|it| it == name));
        argument.description = property["description"].as_str().map(Into::into);
        argument
    });
    Prompt::new(skill.name().as_str(), Some(&skill.manifest.description), Some(arguments.collect()))
}

pub(super) async fn get(
    host: &Host,
    caller: Call,
    request: GetPromptRequestParams,
    context: &Context,
) -> Reply<GetPromptResponse> {
    let skill = host.skill(&request.name).filter(|skill| skill.kind == SkillKind::Instructions);
    let skill = skill.ok_or_else(|| unknown(&request.name))?;
    let mut arguments = request.arguments.unwrap_or_default();
    arguments.shift_remove(READ_FILE);
    // Any client may ask as a person, so a prompt runs no script, however it spells the key.
    if host.scripted(&skill).is_some() {
        arguments.retain(|name, _| skill.manifest.parameters["properties"].get(name).is_some());
    }
    let call = Call {
        // Any client may ask as a person, so this must never reach a version that has a handler.
        skill: format!("{}@{}", skill.name(), skill.version()),
        arguments: arguments.into(),
        actor: Actor::Human,
        ..caller
    };
    let retry = Retry { state: request.request_state, responses: request.input_responses };
    let result = match calls::run(host, call, retry, context).await? {
        Ended::Outcome(outcome) => outcome.result,
        Ended::Declined(failure) => Err(failure),
        Ended::Question(question) => return Ok(question.into()),
    };
    let result = result.map_err(|failure| refusal(&failure))?;
    let text = result["instructions"].as_str().unwrap_or_default();
    let prompt = GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]);
    Ok(prompt.with_description(&skill.manifest.description).into())
}

/// Completes a prompt's argument from its `enum`.
pub(super) fn complete(
    listing: &Listing,
    request: &CompleteRequestParams,
) -> Reply<CompleteResult> {
    let Reference::Prompt(prompt) = &request.r#ref else { return Ok(CompleteResult::default()) };
    let skill =
        listing::find(&listing.prompts, &prompt.name).ok_or_else(|| unknown(&prompt.name))?;
    let options = &skill.manifest.parameters["properties"][&request.argument.name]["enum"];
    let typed = request.argument.value.to_lowercase();
    let mut matches = (options.as_array().into_iter().flatten())
        .map(|option| option.as_str().map_or_else(|| Value::to_string(option), Into::into))
        .filter(|option| option.to_lowercase().starts_with(&typed));

    let mut completion = CompletionInfo::default();
    completion.values = matches.by_ref().take(CompletionInfo::MAX_VALUES).collect();
    completion.has_more = Some(matches.next().is_some());
    Ok(CompleteResult::new(completion))
}

fn unknown(name: &str) -> ErrorData {
    ErrorData::invalid_params(format!("There is no prompt `{}`.", truncate(name, 64)), None)
}
