//! Two fixed tools in place of a big catalog: one finds a skill, and the other calls it.

use std::sync::LazyLock;

use rmcp::model::{CallToolRequestParams, CallToolResponse, Tool, ToolAnnotations, object};
use serde_json::{Value, json};

use super::consent::Retry;
use super::{Context, Reply, calls, labels, screen, tools};
use crate::Host;
use crate::arguments::Schema;
use crate::call::{Call, ErrorKind, Failure, unqualified};
use crate::dispatch::Searcher;

static FIND: LazyLock<Fixed> = LazyLock::new(|| {
    Fixed::new(
        "find_skill",
        "Find the skills that can do a task. Returns the best matches, each with the schema of \
         its arguments. Use this first, then `call_skill`.",
        json!({"query": {"type": "string", "description": "The task, in the user's own words."}}),
        "query",
        ToolAnnotations::new().read_only(true).open_world(false),
    )
});

static CALL: LazyLock<Fixed> = LazyLock::new(|| {
    Fixed::new(
        "call_skill",
        "Run a skill that `find_skill` has found, and return its result.",
        json!({
            "name": {"type": "string", "description": "The skill's name."},
            "arguments": {"type": "object", "description": "As the skill's `inputSchema` asks."},
        }),
        "name",
        ToolAnnotations::new().read_only(false).destructive(true).open_world(true),
    )
});

struct Fixed {
    tool: Tool,
    parameters: Schema,
}

impl Fixed {
    fn new(
        name: &'static str,
        description: &'static str,
        properties: Value,
        required: &str,
        annotations: ToolAnnotations,
    ) -> Self {
        // Closed, so that a skill's arguments put beside `name` are refused, not lost.
        let schema = json!({
            "type": "object",
            "properties": properties,
            "required": [required],
            "additionalProperties": false,
        });
        // A skill's arguments are repaired or refused by its own binding, as at any other door.
        let mut checked = schema.clone();
        if let Some(arguments) = checked.pointer_mut("/properties/arguments") {
            *arguments = json!({});
        }
        Self {
            parameters: Schema::compile(&checked).expect("the schema is a constant"),
            tool: Tool::new(name, description, object(schema)).with_annotations(annotations),
        }
    }
}

pub(super) fn tools() -> Vec<Tool> {
    vec![FIND.tool.clone(), CALL.tool.clone()]
}

pub(super) async fn call(
    host: &Host,
    mut caller: Call,
    request: CallToolRequestParams,
    context: &Context,
) -> Reply<CallToolResponse> {
    let name = unqualified(&request.name);
    let fixed = [&*FIND, &*CALL].into_iter().find(|fixed| fixed.tool.name == name);
    let fixed = fixed.ok_or_else(|| tools::unknown(&request.name))?;
    let mut given = match fixed.parameters.bind(screen::arguments(request.arguments, context)) {
        Ok(bound) => bound.value,
        Err(failure) => return Ok(tools::result(Err(failure)).into()),
    };
    if let Some(query) = given["query"].as_str() {
        labels::apply(&mut caller, context)?;
        return Ok(tools::result(find(host, query, &caller, context).await).into());
    }
    let skill = given["name"].as_str().unwrap_or_default().to_owned();
    let arguments = given.get_mut("arguments").map_or_else(|| json!({}), Value::take);
    let retry = Retry { state: request.request_state, responses: request.input_responses };
    let ended = calls::run(host, Call { skill, arguments, ..caller }, retry, context).await?;
    Ok(tools::response(ended, context))
}

async fn find(
    host: &Host,
    query: &str,
    caller: &Call,
    context: &Context,
) -> Result<Value, Failure> {
    let [token, conversation, user] =
        [&caller.token, &caller.conversation, &caller.user].map(Option::as_deref);
    // On stdio there is one client, so its requests belong together.
    let is_traceable =
        conversation.is_some() || context.extensions.get::<::http::request::Parts>().is_none();
    let searcher = is_traceable.then_some(Searcher { token, conversation, user });
    let route = host.search(query, caller.actor, searcher).await.map_err(|error| match error {
        crate::Error::Invalid(why) => Failure::new(ErrorKind::InvalidArguments, why),
        error => Failure::store(error),
    })?;
    let skills = route.candidates.iter().filter_map(|candidate| {
        let skill = host.skill(&candidate.skill)?;
        let mut found = json!(tools::tool(host, &skill));
        found["score"] = candidate.score.into();
        Some(found)
    });
    Ok(json!({"decision": route.decision, "skills": skills.collect::<Value>()}))
}
