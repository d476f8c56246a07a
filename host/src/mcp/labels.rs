//! A call's user, conversation and idempotency key.

use rmcp::ErrorData;
use serde_json::Value;

use super::{Context, Reply, attached};
use crate::call::Call;

/// What an HTTP request's headers say.
#[derive(Clone, Default)]
pub(crate) struct Stated {
    pub user: Option<String>,
    pub conversation: Option<String>,
}

pub(super) fn apply(call: &mut Call, context: &Context) -> Reply<()> {
    let stated = attached::<Stated>(context).cloned().unwrap_or_default();
    // What the operator or a sign-in has set stands.
    let user = label(context, "skillhost/user", stated.user.filter(|_| call.user.is_none()))?;
    call.user = call.user.take().or(user);
    call.conversation = label(context, "skillhost/conversation", stated.conversation)?;
    call.idempotency_key = label(context, "skillhost/idempotency_key", None)?;
    Ok(())
}

fn label(context: &Context, key: &str, header: Option<String>) -> Reply<Option<String>> {
    let fault = match context.meta.get(key) {
        None | Some(Value::Null) => return Ok(header),
        Some(Value::String(text)) if header.as_ref().is_none_or(|it| it == text) => {
            return Ok(Some(text.clone()));
        }
        Some(Value::String(_)) => "differs from this request's header for it. Send one",
        Some(_) => "must be a string",
    };
    Err(ErrorData::invalid_params(format!("`{key}` {fault}."), None))
}
