//! Approval by elicitation.
//!
//! Until 2026-07-28 a server asks in the middle of a call. From then on it ends the call with a
//! question, and the client sends the request again with the answer, possibly to another host.

use std::collections::BTreeMap;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema,
    InputRequest, InputRequiredResult, InputResponses,
};
use serde::Deserialize;
use serde_json::Value;

use super::ended::{Ended, refusal};
use super::{Context, Reply};
use crate::Host;
use crate::call::{Approver, Call, ErrorKind, Failure, Outcome};
use crate::text::printable;

/// The name of our one question.
const QUESTION: &str = "approval";

/// What the journal calls whoever answers it.
const APPROVER: &str = "the user of an MCP client";

/// How long a call stays open for a person to read the question and answer it.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// What a request brings back from the round before.
pub(super) struct Retry {
    /// The id of the approval that the user was asked for.
    pub state: Option<String>,
    pub responses: Option<InputResponses>,
}

/// Makes the call, and gets the user's approval if it needs one and the client can ask.
pub(super) async fn call(
    host: &Host,
    mut call: Call,
    retry: Retry,
    context: &Context,
) -> Reply<Ended> {
    let client = context.client_capabilities().and_then(|client| client.elicitation);
    if !client.is_some_and(|elicitation| elicitation.supports_form()) {
        return Ok(Ended::Outcome(host.call(call).await));
    }
    if context.protocol_version().is_none_or(|version| version.has_initialize()) {
        call.approver = Some(ask_within_call(context));
        return Ok(Ended::Outcome(host.call(call).await));
    }

    let outcome = match retry.answer()? {
        None => host.call(call).await,
        Some((id, ElicitationAction::Accept)) => {
            Box::pin(approve_and_call(host, call, &id)).await?
        }
        Some(_) => {
            let message =
                "The user did not approve this call. Do not try it again unless asked to.";
            return Ok(Ended::Declined(Failure::new(ErrorKind::ApprovalRequired, message)));
        }
    };
    let Some(id) = approval_id(&outcome) else { return Ok(Ended::Outcome(outcome)) };
    let pending = host.approval(id).await.map_err(|error| refusal(&Failure::store(error)))?;
    Ok(match pending {
        Some(it) => {
            let question = question(&it.skill, &it.version, it.user.as_deref(), &it.arguments);
            let question = InputRequest::Elicitation(ElicitRequest::new(question));
            let questions = BTreeMap::from([(QUESTION.to_owned(), question)]);
            Ended::Question(InputRequiredResult::new(Some(questions), Some(it.id)))
        }
        None => Ended::Outcome(outcome),
    })
}

/// The client's word is not taken for which approval its answer is to. The call is refused once
/// more, and only the approval that this very call waits for is given.
async fn approve_and_call(host: &Host, call: Call, answered: &str) -> Reply<Outcome> {
    let outcome = host.call(call.clone()).await;
    if approval_id(&outcome) != Some(answered) {
        return Ok(outcome);
    }
    let approved = host.approve_as(answered, APPROVER).await;
    approved.map_err(|error| refusal(&Failure::store(error)))?;
    Ok(host.call(call).await)
}

/// The approval that the call waits for. One that was denied is not asked about again.
fn approval_id(outcome: &Outcome) -> Option<&str> {
    let failure = outcome.result.as_ref().err()?;
    failure.approval_id.as_deref().filter(|_| failure.kind == ErrorKind::ApprovalRequired)
}

impl Retry {
    /// The approval's id and the user's answer. Without a readable answer, they are asked again.
    fn answer(self) -> Reply<Option<(String, ElicitationAction)>> {
        let Some(id) = self.state else { return Ok(None) };
        if uuid::Uuid::try_parse(&id).is_err() {
            let message = "This `requestState` is not one of ours. Call again without it.";
            return Err(ErrorData::invalid_params(message, None));
        }
        let answer = self.responses.as_ref().and_then(|responses| responses.get(QUESTION));
        let answer = answer.and_then(|answer| ElicitResult::deserialize(answer).ok());
        Ok(answer.map(|answer| (id, answer.action)))
    }
}

fn ask_within_call(context: &Context) -> Approver {
    let peer = context.peer.clone();
    Approver::new(APPROVER, move |it| {
        let question = question(&it.skill, &it.version, it.user.as_deref(), &it.arguments);
        let peer = peer.clone();
        async move {
            let answer = peer.create_elicitation_with_timeout(question, Some(PATIENCE)).await;
            answer.is_ok_and(|answer| answer.action == ElicitationAction::Accept)
        }
    })
}

/// A form with no fields: accepting it is the approval.
fn question(
    skill: &str,
    version: &str,
    user: Option<&str>,
    arguments: &Value,
) -> ElicitRequestParams {
    let user = user.map(|user| format!(" for {user:?}")).unwrap_or_default();
    let message = format!("Run {skill} {version}{user} with these arguments?\n{arguments:#}");
    ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: printable(&message).into_owned(),
        requested_schema: ElicitationSchema::new(BTreeMap::new()),
    }
}
