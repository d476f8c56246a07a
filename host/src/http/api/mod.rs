//! The route table of `/v1`. It feeds both the router and the OpenAPI document.

mod approvals;
mod calls;
mod catalog;
mod feedback;
mod journal;
mod rollouts;
mod store;

use super::endpoint::Endpoint;
use super::labels::CONVERSATION;
use super::tokens::Access::{Admin, Approver, Caller};
use crate::rollout::Steer;

#[rustfmt::skip]
pub(super) fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::new(Caller, "POST /v1/skills/{name}/call", "call", calls::call,
            "Call a skill, as NAME or NAME@VERSION")
            .reading(calls::HEADERS).screened(calls::screen),
        Endpoint::new(Caller, "POST /v1/dispatch", "dispatch", calls::dispatch,
            "Run the tool calls in a model's message, and return what its next request needs")
            .reading(calls::HEADERS).screened(crate::providers::screen),
        Endpoint::new(Caller, "GET /v1/tools", "listTools", catalog::tools,
            "Tool definitions in a vendor's format"),
        Endpoint::new(Caller, "POST /v1/route", "route", catalog::route,
            "Decide which skill fits a prompt, without running it")
            .reading(catalog::HEADERS),
        Endpoint::new(Caller, "GET /v1/skills", "listSkills", catalog::list,
            "The skills that the actor may ask for"),
        Endpoint::new(Caller, "GET /v1/token", "showToken", catalog::token,
            "What the request's token may do"),
        Endpoint::new(Caller, "POST /v1/feedback", "feedback", feedback::rate,
            "Rate an answer, so that a canary which answers worse is taken back").reading(&[CONVERSATION]),

        Endpoint::new(Admin, "GET /v1/catalog", "listCatalog", catalog::all,
            "Every skill, with its permissions and who may call it"),
        Endpoint::new(Admin, "GET /v1/skills/{name}", "showSkill", catalog::show,
            "One skill in full"),

        Endpoint::new(Admin, "GET /v1/calls", "listCalls", journal::calls,
            "Recorded calls, newest first"),
        Endpoint::new(Admin, "GET /v1/calls/summaries", "listCallSummaries", journal::summaries,
            "The same calls, without their results, logs and whole arguments"),
        Endpoint::new(Admin, "GET /v1/traces/{id}", "showTrace", journal::trace,
            "The calls of one trace, by its id or by that of a call in it"),
        Endpoint::new(Admin, "POST /v1/forget", "forget", journal::forget,
            "Erase a user's calls, state, idempotency keys and approvals"),
        Endpoint::new(Admin, "POST /v1/replay", "replay", journal::replay,
            "Run recorded calls again, with no side effect, and report what differs").taking_files(),
        Endpoint::new(Admin, "GET /v1/store", "showStore", store::health,
            "Whether the store answers this server and takes its writes, and how much it holds"),

        Endpoint::new(Approver, "GET /v1/approvals", "listApprovals", approvals::list,
            "The calls that wait for consent, newest first"),
        Endpoint::new(Approver, "GET /v1/approvals/{id}", "showApproval", approvals::show,
            "One call that waits for consent"),
        Endpoint::new(Approver, "POST /v1/approvals/{id}", "approve", approvals::approve,
            "Let a refused call run once, when it is made again"),
        Endpoint::new(Approver, "POST /v1/approvals/{id}/deny", "deny", approvals::deny,
            "Close the request, and have the call's next try told why"),

        Endpoint::new(Admin, "POST /v1/deploy", "deploy", rollouts::deploy,
            "Store a version and give it traffic").taking_files(),
        Endpoint::new(Admin, "GET /v1/rollouts", "listRollouts", rollouts::all,
            "The rollout of each skill that the store knows"),
        Endpoint::new(Admin, "GET /v1/rollouts/{name}", "showRollout", rollouts::status,
            "One skill's rollout"),
        Endpoint::new(Admin, "GET /v1/rollouts/{name}/readings", "listReadings", rollouts::readings,
            "The figures of the latest canary over time, oldest first"),
        Endpoint::new(Admin, "POST /v1/rollouts/{name}/start", "startRollout", rollouts::start,
            "Make a known version the canary"),
        Endpoint::new(Admin, "POST /v1/rollouts/{name}/set", "setRollout",
            |request| rollouts::steer(Steer::Set, request),
            "Change the canary's share"),
        Endpoint::new(Admin, "POST /v1/rollouts/{name}/promote", "promote",
            |request| rollouts::steer(Steer::Promote, request),
            "Make the canary the stable version"),
        Endpoint::new(Admin, "POST /v1/rollouts/{name}/rollback", "rollBack",
            |request| rollouts::steer(Steer::Rollback, request),
            "End the canary or, if there is none, restore the previous stable version"),
        Endpoint::new(Admin, "POST /v1/skills/{name}/disable", "disable",
            |request| rollouts::steer(Steer::Disable, request),
            "Refuse the skill's calls on every host"),
        Endpoint::new(Admin, "POST /v1/skills/{name}/enable", "enable",
            |request| rollouts::steer(Steer::Enable, request),
            "Take the skill's calls again"),
        Endpoint::new(Admin, "POST /v1/skills/{name}/undeploy", "undeploy",
            |request| rollouts::steer(Steer::Undeploy, request),
            "Hand the skill back to its folder"),
    ]
}
