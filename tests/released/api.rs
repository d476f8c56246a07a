//! Every public item of release 1, used as a program may use it. Most of the test is that it builds.

#![expect(dead_code, reason = "the functions are there to be type-checked")]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skillhost::{
    Actor, ApprovalRequest, ArmStatus, Arms, Attribution, Blocked, Builder, Call, Candidate, Error,
    ErrorKind, Failure, Format, Host, Outcome, RolloutPlan, RolloutState, RolloutStatus, Route,
    RouteDecision, SkillInfo, SkillKind, Stage,
};

macro_rules! implement {
    ($($type:ty),+: $($bounds:tt)+) => {
        const _: () = {
            const fn has<T: $($bounds)+>() {}
            $(has::<$type>();)+
        };
    };
}

implement!(Builder, Call, Host: Debug + Send + Sync + Unpin + 'static);
implement!(Call, Host: Clone);
implement!(
    Actor, ApprovalRequest, ArmStatus, Arms, Attribution, Blocked, Candidate, Error, ErrorKind,
    Failure, Format, Outcome, RolloutPlan, RolloutState, RolloutStatus, Route, RouteDecision,
    SkillInfo, SkillKind, Stage:
    Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static
);
implement!(Builder, Candidate, RolloutPlan: Default);
implement!(Error, Failure: std::error::Error);
implement!(Error: Eq);
implement!(Outcome: PartialEq + Serialize);
implement!(Blocked, Candidate, Route, SkillInfo: PartialEq + Serialize + JsonSchema);
implement!(
    ArmStatus, Arms, Failure, RolloutStatus: PartialEq + Serialize + DeserializeOwned + JsonSchema
);
implement!(
    Actor, ErrorKind, Format, RolloutState, RouteDecision, SkillKind, Stage:
    Copy + Eq + Serialize + JsonSchema
);
implement!(Actor, ErrorKind, Stage: Hash + Display + FromStr<Err = Error> + DeserializeOwned);
implement!(Stage: Ord);
implement!(Format: Display + DeserializeOwned + clap::ValueEnum);
implement!(RolloutState: DeserializeOwned);

/// Each field is moved out, which also rules out a `Drop` and a `Deref` that stands in for it.
macro_rules! fields {
    ($($name:ident { $($field:ident: $type:ty),+ $(,)? })+) => {
        $(const _: fn($name) -> ($($type,)+) = |$name { $($field,)+ .. }| ($($field,)+);)+
    };
}

fields! {
    ApprovalRequest { skill: String, version: String, user: Option<String>, arguments: Value }
    ArmStatus {
        version: String, calls: u64, failures: u64,
        p50_ms: Option<f64>, p90_ms: Option<f64>, p99_ms: Option<f64>,
    }
    Arms { stable: ArmStatus, canary: ArmStatus }
    Blocked { skill: String, reason: String }
    Candidate {
        skill: String, score: f64, matched: Vec<String>, related: Vec<String>,
        similarity: Option<f64>, lowered_by: Option<String>,
    }
    Failure {
        kind: ErrorKind, message: String, detail: Option<String>, approval_id: Option<String>,
        retry_after: Option<Duration>,
    }
    Outcome {
        skill: String, version: Option<String>, call_id: String, trace_id: String,
        stage: Option<Stage>, duration: Duration, verified: bool, result: Result<Value, Failure>,
    }
    RolloutStatus {
        skill: String, stable: Option<String>, canary: Option<String>, percent: u8,
        state: RolloutState, reason: String, arms: Option<Arms>, evidence: Option<f64>,
        disabled: Option<String>,
    }
    Route {
        decision: RouteDecision, skill: Option<String>, score: f64, actor: Actor,
        channel: &'static str, adapter: &'static str, reason: String, candidates: Vec<Candidate>,
        blocked: Vec<Blocked>, threshold: f64, margin: f64, arguments: Option<Value>,
    }
    SkillInfo {
        name: String, version: String, description: String, tags: Vec<String>, kind: SkillKind,
        idle: Vec<String>, disabled: bool,
    }
}

const _: [fn(String) -> Error; 5] =
    [Error::Invalid, Error::NotFound, Error::Conflict, Error::Refused, Error::Unavailable];

const _: fn(Actor) -> &'static str = Actor::as_str;
const _: fn(ErrorKind) -> &'static str = ErrorKind::as_str;
const _: fn(Stage) -> &'static str = Stage::as_str;
const _: fn(Route) -> Route = Route::without_blocked;
const _: fn(Call, Actor) -> Call = Call::actor;
const _: [fn(Builder, bool) -> Builder; 2] = [Builder::trust, Builder::watch];
const _: fn() -> Builder = Host::builder;
const _: fn(&Host) -> Vec<SkillInfo> = Host::list;
const _: fn(&Host, Format, Actor) -> Value = Host::tools;
const _: fn() -> RolloutPlan = RolloutPlan::all;
const _: fn(u8) -> RolloutPlan = RolloutPlan::canary;
const _: fn(RolloutPlan, u64) -> RolloutPlan = RolloutPlan::min_calls;
const _: fn(RolloutPlan, Duration) -> RolloutPlan = RolloutPlan::min_time;
const _: fn(RolloutPlan) -> RolloutPlan = RolloutPlan::accept_changes;

/// The parameters have release 1's bounds and no more, so a tighter bound does not build.
fn generic_functions<S, P, R, I, A, F>()
where
    S: Into<String>,
    P: Into<PathBuf>,
    R: AsRef<str>,
    I: IntoIterator<Item = u8>,
    A: Fn(ApprovalRequest) -> F + Send + Sync + 'static,
    F: Future<Output = bool> + Send + 'static,
{
    let _: fn(S, Value) -> Call = Call::new;
    let _: [fn(Call, S) -> Call; 4] =
        [Call::user, Call::conversation, Call::trace_id, Call::idempotency_key];
    let _: [fn(Builder, P) -> Builder; 3] = [Builder::skills, Builder::config, Builder::cache];
    let _: fn(Builder, S) -> Builder = Builder::state;
    let _: fn(Builder, S, String) -> Builder = Builder::env;
    let _: fn(Builder, String, S) -> Builder = Builder::env;
    let _: fn(Builder, A) -> Builder = Builder::approver::<F>;
    let _: fn(I) -> RolloutPlan = RolloutPlan::steps;
    let _: fn(R) -> Attribution = Attribution::new;
    let _: fn(Attribution, R) -> Attribution = Attribution::reason;
}

type Status = Result<RolloutStatus, Error>;

fn any<T>() -> T {
    unreachable!("only its type is of use")
}

fn sends<T>(_: impl Future<Output = T> + Send) {}

fn futures<P, A>(host: &Host, text: &str)
where
    P: AsRef<Path> + Send,
    A: FnOnce(Call) -> Call + Send,
{
    let (by, plan, format) = (any::<Attribution>, any::<RolloutPlan>, any::<Format>());
    let _built: tokio::task::JoinHandle<Result<Host, Error>> =
        tokio::spawn(any::<Builder>().build());
    sends::<Outcome>(host.call(any::<Call>()));
    sends::<Result<Vec<Outcome>, Error>>(host.batch(any::<Vec<Call>>()));
    sends::<Result<Value, Error>>(host.dispatch(format, any::<Value>(), any::<A>()));
    sends::<Result<Route, Error>>(host.route(text, any::<Actor>()));
    sends::<Result<(), Error>>(host.approve(text));
    sends::<Result<(), Error>>(host.shutdown());
    sends::<Status>(host.deploy(any::<P>(), plan(), by()));
    sends::<Status>(host.start_rollout(text, plan(), by()));
    sends::<Status>(host.set_rollout(text, any::<u8>(), by()));
    sends::<Status>(host.promote(text, by()));
    sends::<Status>(host.rollback(text, by()));
    sends::<Status>(host.undeploy(text, by()));
    sends::<Status>(host.disable(text, by()));
    sends::<Status>(host.enable(text, by()));
    sends::<Status>(host.rollout(text));
}

/// An argument need be `Send` only if the future is to be.
async fn local_futures(host: &Host, folder: impl AsRef<Path>, adjust: impl FnOnce(Call) -> Call) {
    let _: Status = host.deploy(folder, any(), any()).await;
    let _: Result<Value, Error> = host.dispatch(any(), any(), adjust).await;
}

/// Checks each variant's JSON, and gives the pairs back.
macro_rules! variants {
    ($type:ident: $($variant:ident $word:literal)+) => {{
        let pairs = [$(($type::$variant, $word)),+];
        for (variant, word) in pairs {
            assert_eq!(json!(variant), word);
        }
        pairs
    }};
}

fn parse_and_print<T>(pairs: &[(T, &str)], as_str: fn(T) -> &'static str)
where
    T: Copy + Debug + Display + PartialEq + FromStr<Err = Error> + DeserializeOwned,
{
    for &(variant, word) in pairs {
        assert_eq!([as_str(variant), &variant.to_string()], [word; 2]);
        assert_eq!(word.to_uppercase().parse(), Ok(variant));
        assert_eq!(serde_json::from_value::<T>(json!(word)).unwrap(), variant);
    }
}

#[test]
fn variants_keep_their_words() {
    let actors = variants!(Actor:
        Human "human" Model "model" Agent "agent" Application "application" Skill "skill"
        Harness "harness"
    );
    parse_and_print(&actors, Actor::as_str);
    let kinds = variants!(ErrorKind:
        UnknownSkill "unknown_skill" NotEligible "not_eligible" PermissionDenied "permission_denied"
        ApprovalRequired "approval_required" InvalidArguments "invalid_arguments"
        Conflict "conflict" OutcomeUnknown "outcome_unknown" RateLimited "rate_limited" Busy "busy"
        Unavailable "unavailable" Cancelled "cancelled" SkillError "skill_error"
        NotImplemented "not_implemented" MissingDependency "missing_dependency" Timeout "timeout"
        ResourceLimit "resource_limit" Crashed "crashed" InvalidOutput "invalid_output"
        InvalidHandler "invalid_handler"
    );
    parse_and_print(&kinds, ErrorKind::as_str);
    let stages = variants!(Stage:
        Eligible "eligible" Selected "selected" Bound "bound" Activated "activated"
        Executing "executing" Completed "completed"
    );
    parse_and_print(&stages, Stage::as_str);
    assert!(stages.is_sorted());
    let formats = variants!(Format:
        Openai "openai" OpenaiResponses "openai-responses" Anthropic "anthropic" Gemini "gemini"
    );
    assert!(formats.iter().all(|(format, word)| format.to_string() == *word));
    variants!(RolloutState: Steady "steady" Canary "canary" RolledBack "rolled_back");
    variants!(RouteDecision: Select "select" Ask "ask" Abstain "abstain");
    variants!(SkillKind: Handler "handler" Instructions "instructions" Draft "draft");
}
