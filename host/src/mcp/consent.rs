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
use crate::call::{Approver, Call, ErrorKind, Failure, Outcome, Verdict};
use crate::error::Error;
use crate::text::printable;

/// The name of our one question.
const QUESTION: &str = "approval";
/// Its one field.
const FIELD: &str = "approve";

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
        Some((id, Verdict::Approved)) => Box::pin(approve_and_call(host, call, &id)).await?,
        Some((id, Verdict::Denied)) => return Box::pin(deny(host, call, &id)).await,
        // To ask again would never end with a client that answers by itself.
        Some((id, Verdict::Open)) => {
            let message = format!(
                "The user did not answer, so this has not run. Call again if they ask for it, or \
                 once approval {id} is given."
            );
            let failure = Failure::new(ErrorKind::ApprovalRequired, message);
            return Ok(Ended::Declined(Failure { approval_id: Some(id), ..failure }));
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

/// The call is made only once its denial is stored, so that it hears that and cannot run.
async fn deny(host: &Host, call: Call, answered: &str) -> Reply<Ended> {
    let unavailable = |error| refusal(&Failure::store(error));
    let pending = host.approval(answered).await.map_err(unavailable)?;
    if pending.is_some_and(|it| it.skill == call.name_and_version().0 && it.user == call.user) {
        match host.deny_as(answered, APPROVER, "").await {
            Ok(_) => return Ok(Ended::Outcome(host.call(call).await)),
            Err(Error::NotFound(_)) => {}
            Err(error) => return Err(unavailable(error)),
        }
    }
    let message = "The user denied this call, and it has not run.";
    Ok(Ended::Declined(Failure::new(ErrorKind::ApprovalDenied, message)))
}

/// The approval that the call waits for. One that was denied is not asked about again.
fn approval_id(outcome: &Outcome) -> Option<&str> {
    let failure = outcome.result.as_ref().err()?;
    failure.approval_id.as_deref().filter(|_| failure.kind == ErrorKind::ApprovalRequired)
}

impl Retry {
    /// The approval's id and the user's answer. Without a readable answer, they are asked again.
    fn answer(self) -> Reply<Option<(String, Verdict)>> {
        let Some(id) = self.state else { return Ok(None) };
        if uuid::Uuid::try_parse(&id).is_err() {
            let message = "This `requestState` is not one of ours. Call again without it.";
            return Err(ErrorData::invalid_params(message, None));
        }
        let answer = self.responses.as_ref().and_then(|responses| responses.get(QUESTION));
        let answer = answer.and_then(|answer| ElicitResult::deserialize(answer).ok());
        Ok(answer.map(|answer| (id, verdict(&answer))))
    }
}

fn ask_within_call(context: &Context) -> Approver {
    let peer = context.peer.clone();
    Approver::new(APPROVER, move |it| {
        let question = question(&it.skill, &it.version, it.user.as_deref(), &it.arguments);
        let peer = peer.clone();
        async move {
            let answer = peer.create_elicitation_with_timeout(question, Some(PATIENCE)).await;
            answer.map_or(Verdict::Open, |answer| verdict(&answer))
        }
    })
}

/// Some clients accept a form by themselves, with nothing filled in. That is no answer.
fn verdict(answer: &ElicitResult) -> Verdict {
    let said = answer.content.as_ref().and_then(|content| content[FIELD].as_bool());
    match (&answer.action, said) {
        (ElicitationAction::Accept, Some(true)) => Verdict::Approved,
        (ElicitationAction::Accept, Some(false)) | (ElicitationAction::Decline, _) => {
            Verdict::Denied
        }
        _ => Verdict::Open,
    }
}

/// The field has no default, which a client would fill in.
fn question(
    skill: &str,
    version: &str,
    user: Option<&str>,
    arguments: &Value,
) -> ElicitRequestParams {
    let user = user.map(|user| format!(" for {user:?}")).unwrap_or_default();
    let message = format!("Run {skill} {version}{user} with these arguments?\n{arguments:#}");
    let form = ElicitationSchema::builder().required_bool_with(FIELD, |field| {
        field.title("Approve").description("Yes runs this call once. No denies it.")
    });
    ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: printable(&message).into_owned(),
        requested_schema: form.build_unchecked(),
    }
}
