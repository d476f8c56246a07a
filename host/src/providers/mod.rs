//! The model vendors' formats: tool definitions going out, tool calls coming in, and their
//! results going back.

mod blocks;
mod definitions;
mod messages;
mod results;
mod stops;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::messages::{read as read_calls, screen};
pub(crate) use self::results::failure_json;
use crate::Host;
use crate::bundle::Digest;
use crate::call::{Actor, Call, Message, canonical_arguments, unqualified};
use crate::error::Error;

/// A vendor's API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// OpenAI's Chat Completions, which many other servers also speak.
    Openai,
    /// OpenAI's Responses.
    OpenaiResponses,
    /// Anthropic's Messages.
    Anthropic,
    /// Google's `generateContent`.
    Gemini,
}

impl Format {
    pub(crate) const ALL: [Self; 4] =
        [Self::Openai, Self::OpenaiResponses, Self::Anthropic, Self::Gemini];
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Host {
    /// The `tools` of a request to a vendor: every skill that `actor` may call.
    pub fn tools(&self, format: Format, actor: Actor) -> Value {
        tools(self, format, actor)
    }

    /// Runs the tool calls in a model's `message`, and returns what the next request needs.
    ///
    /// Each call is made by [`Actor::Model`], and then passed through `adjust`, which can set its
    /// user, for instance. A call that fails is answered with its error.
    ///
    /// `message` may be a string that holds the JSON text as it came. Give that where you can, since
    /// parsing it into a [`Value`] rounds a long number that would otherwise be refused.
    pub async fn dispatch(
        &self,
        format: Format,
        message: Value,
        adjust: impl FnOnce(Call) -> Call,
    ) -> Result<Value, Error> {
        let template = adjust(Call::new("", Value::Null).actor(Actor::Model));
        dispatch(self, format, message, &template).await
    }
}

/// The value of a request's `tools`.
pub(crate) fn tools(host: &Host, format: Format, actor: Actor) -> Value {
    let mut skills = host.eligible(actor);
    skills.iter_mut().for_each(|skill| *skill = host.offered(skill));
    definitions::tools(format, skills.iter().map(|skill| &skill.manifest))
}

/// Runs the calls in `message` as one batch. All but their names and arguments is `template`'s.
pub(crate) async fn dispatch(
    host: &Host,
    format: Format,
    message: Value,
    template: &Call,
) -> Result<Value, Error> {
    let message = match message {
        Value::String(text) => serde_json::from_str(&screen(&text))
            .map_err(|why| Error::Invalid(format!("the message is not JSON: {why}")))?,
        message => message,
    };
    let mut asked = read_calls(format, &message).map_err(Error::Invalid)?;
    if asked.is_empty()
        && let Some(request) = stops::ask_again(format, &message)
    {
        return Ok(request);
    }
    // Vendors make up the calls' ids, so those play no part.
    let message = template.idempotency_key.clone().map(|key| {
        let calls = asked
            .iter()
            .flat_map(|it| [unqualified(&it.name).to_owned(), canonical_arguments(&it.arguments)]);
        Arc::new(Message { key, calls: Digest::of_parts(calls) })
    });
    let calls = asked.iter_mut().enumerate().map(|(position, call)| Call {
        skill: call.name.clone(),
        arguments: call.arguments.take(),
        unfinished: call.unfinished.take(),
        // One message may call a skill twice, which a shared key would make a conflict.
        idempotency_key: template.idempotency_key.as_ref().map(|key| format!("{key}/{position}")),
        message: message.clone(),
        ..template.clone()
    });
    let outcomes = host.batch(calls.collect()).await?;
    Ok(results::reply(format, asked.into_iter().zip(outcomes)))
}
