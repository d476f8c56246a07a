//! No door has a rule of its own.

use skillhost::Call;

use super::*;
use crate::mcp::client::{Client, SESSIONS};
use crate::model::rig::message;

#[derive(Clone, Copy)]
enum Door {
    Rust,
    Call,
    Dispatch,
    Http,
    HttpDispatch,
    Mcp,
}

impl Door {
    /// `ask` has to have a key.
    async fn call(self, rig: &Rig, ask: &Ask) -> Told {
        let (key, arguments) = (ask.body["idempotency_key"].as_str().unwrap(), ask.arguments());
        let flags = ["--trust", "--json", "--idempotency-key", key];
        let alone = std::slice::from_ref(ask);
        match self {
            Door::Rust => {
                let host = rig.project.trusting_host().await;
                let outcome =
                    host.call(Call::new(&ask.skill, arguments.clone()).idempotency_key(key)).await;
                host.shutdown().await.unwrap();
                Told(json!(outcome))
            }
            Door::Call => {
                let command = ["call", &ask.skill, "-"].into_iter().chain(flags);
                let ran = rig.project.cli(command).stdin(arguments.to_string()).run();
                let told = Told(ran.json());
                assert_eq!(ran.code == 3, told.kind().starts_with("approval_"), "{ran:?}");
                told
            }
            Door::Dispatch => {
                let command = ["dispatch", "--format", "anthropic"].into_iter().chain(flags);
                let ran = rig.project.cli(command).stdin(message(alone).to_string()).ok();
                Told::by_message(&ran.json()).unwrap().remove(0)
            }
            Door::Http => rig.call(ask).await,
            Door::HttpDispatch => rig.dispatch(alone).await.remove(0),
            Door::Mcp => {
                let meta = json!({"skillhost/idempotency_key": key});
                let request = json!({"name": ask.skill, "arguments": arguments, "_meta": meta});
                let result =
                    Client::start(&rig.project, SESSIONS, &[]).result("tools/call", request);
                Told::by_tool(&result["content"][0]["text"], result["isError"] == true)
            }
        }
    }

    async fn keeps_the_promises(self) {
        let rig = Rig::new(&[("probe", ""), ("other", CARD), ("child", GATED)]);
        let paused = restock_and_pay().key("paused");
        let refusal = refused_below(self.call(&rig, &paused).await, "approval_required");
        rig.project.cli(["approve", refusal.approval()]).ok();
        let resumed = self.call(&rig, &paused).await.is("ok");

        let denied = pay("child").key("denied");
        let refusal = self.call(&rig, &denied).await.is("approval_required");
        rig.project.cli(["deny", refusal.approval(), "--reason", "too much"]).ok();
        assert_contains(self.call(&rig, &denied).await.is("approval_denied").message(), "too much");

        rig.operate("disable", "probe").await;
        assert_eq!(self.call(&rig, &paused).await.is("ok")["result"], resumed["result"]);
        self.call(&rig, &paused.arg("card", NUMBER)).await.is("conflict");
        rig.shop.saw(&["restock", "pay"]);
        assert!(!rig.leaks(NUMBER));
    }
}

#[tokio::test]
async fn rust() {
    Door::Rust.keeps_the_promises().await;
}

#[tokio::test]
async fn call() {
    Door::Call.keeps_the_promises().await;
}

#[tokio::test]
async fn dispatch() {
    Door::Dispatch.keeps_the_promises().await;
}

#[tokio::test]
async fn http() {
    Door::Http.keeps_the_promises().await;
}

#[tokio::test]
async fn http_dispatch() {
    Door::HttpDispatch.keeps_the_promises().await;
}

#[tokio::test]
async fn mcp() {
    Door::Mcp.keeps_the_promises().await;
}

#[tokio::test]
async fn share_keys() {
    let rig = Rig::idle(Store::Sqlite, &[("probe", "")]);
    for door in [Door::Rust, Door::Call, Door::Mcp] {
        door.call(&rig, &pay("probe").key("k")).await.is("ok");
    }
    rig.shop.saw(&["pay"]);
}

#[test]
fn disable_closes_resources() {
    let project = Project::new();
    let skill = "---\nname: review\ndescription: Review a change.\n---\nReview it.\n";
    project.write("skills/review/SKILL.md", skill).write("skills/review/notes.md", "Be kind.");
    for (action, answer) in [("disable", "error"), ("enable", "result")] {
        project.cli([action, "review"]).ok();
        let mut client = Client::start(&project, SESSIONS, &[]);
        for (method, uri) in [
            ("resources/read", "skill://review/SKILL.md"),
            ("resources/read", "skill://review/notes.md"),
            ("resources/directory/read", "skill://review"),
        ] {
            client.send(method, json!({"uri": uri}));
            let reply = client.receive();
            assert!(reply.get(answer).is_some(), "after {action}, {uri} gives {reply}");
        }
        assert_eq!(client.names("resources") == json!([]), action == "disable");
    }
}

#[tokio::test]
async fn a_header_names_the_same_user() {
    let project = Project::new();
    project.probe("probe", "invocation: {approval: required}");
    let server = Server::start(&project);
    let arguments = json!({"steps": [{"op": "random"}]});
    let tool = async |user| {
        let meta = json!({"skillhost/idempotency_key": "k"});
        let call = json!({"name": "probe", "arguments": arguments, "_meta": meta});
        let reply = crate::http::mcp(&server, "tools/call", call).header("skillhost-user", user);
        let result = reply.await.ok()["result"].take();
        Told::by_tool(&result["content"][0]["text"], result["isError"] == true)
    };
    let refusal = tool("ada").await.is("approval_required");
    server.post(&format!("/v1/approvals/{}", refusal.approval()), json!({})).await.ok();
    tool("bob").await.is("approval_required");
    let first = tool("ada").await.is("ok");
    let repeat = json!({"arguments": arguments, "user": "ada", "idempotency_key": "k"});
    assert_eq!(server.call("probe", repeat).await.ok()["result"], first["result"]);
}
