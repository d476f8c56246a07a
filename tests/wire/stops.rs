//! Replies that stopped early.

use serde_json::json;
use skillhost::Format;

use crate::harness::{Project, assert_contains};

#[tokio::test]
async fn no_call_of_an_unfinished_reply_runs_and_each_is_told_why() {
    let project = Project::new();
    project.probe("probe", "parameters: {properties: {all: {default: true}}}");
    let host = project.host().await;
    let call = |id| json!({"type": "tool_use", "id": id, "name": "probe", "input": {}});
    for (reason, runs) in [("model_context_window_exceeded", false), ("tool_use", true)] {
        let reply = json!({"stop_reason": reason, "content": [call("a"), call("b")]});
        let answers = host.dispatch(Format::Anthropic, reply, |call| call).await.unwrap();
        for (index, id) in ["a", "b"].into_iter().enumerate() {
            let answer = &answers["content"][index];
            assert_eq!(json!([answer["tool_use_id"], answer["is_error"]]), json!([id, !runs]));
            let expected = if runs { r#"{"all":true}"# } else { reason };
            assert_contains(answer["content"].as_str().unwrap(), expected);
        }
    }
}

#[tokio::test]
async fn a_call_that_gemini_withheld_is_no_final_answer() {
    let project = Project::new();
    let host = project.host().await;
    let dispatch = async |format, reply| host.dispatch(format, reply, |call| call).await.unwrap();
    let stopped = |reason| json!({"candidates": [{"finishReason": reason}]});
    for reason in ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"] {
        let next = dispatch(Format::Gemini, stopped(reason)).await;
        assert_eq!(next["role"], "user");
        assert_contains(next["parts"][0]["text"].as_str().unwrap(), reason);
    }
    assert_eq!(dispatch(Format::Gemini, stopped("STOP")).await["parts"], json!([]));

    let choice =
        json!({"finish_reason": "malformed_function_call", "message": {"role": "assistant"}});
    assert_eq!(dispatch(Format::Openai, json!({"choices": [choice]})).await[0]["role"], "user");
}
