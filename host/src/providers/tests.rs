use serde_json::{Value, json};

use super::Format::{Anthropic, Gemini, Openai, OpenaiResponses};
use super::*;

/// The calls in `message`, each as `[id, name, arguments]`.
fn calls(format: Format, message: &Value) -> Value {
    let calls = read_calls(format, message).unwrap_or_else(|why| panic!("{message}: {why}"));
    calls.into_iter().map(|call| json!([call.id, call.name, call.arguments])).collect()
}

/// One call to `f` in every wrapping that a format accepts.
fn wrappings(format: Format) -> Vec<Value> {
    match format {
        Openai => {
            let function = json!({"name": "f", "arguments": {"a": 1}});
            let calls = json!([{"id": "1", "type": "function", "function": function}]);
            let message = json!({"role": "assistant", "content": null, "tool_calls": calls});
            vec![json!({"choices": [{"message": message}]}), message, calls]
        }
        OpenaiResponses => {
            let call = json!({"type": "function_call", "id": "x", "call_id": "1", "name": "f", "arguments": {"a": 1}});
            let output = json!([{"type": "reasoning"}, call]);
            vec![json!({"output": output}), output, call]
        }
        Anthropic => {
            let call = json!({"type": "tool_use", "id": "1", "name": "f", "input": {"a": 1}});
            let content = json!([{"type": "text"}, {"type": "server_tool_use", "name": "g"}, call]);
            vec![json!({"type": "message", "role": "assistant", "content": content}), content, call]
        }
        Gemini => {
            let call = json!({"id": "1", "name": "f", "args": {"a": 1}});
            let parts = json!([{"text": "", "function_call": null}, {"function_call": call}]);
            let content = json!({"role": "model", "parts": [{"functionCall": call}]});
            vec![
                json!({"candidates": [{"content": content}]}),
                content,
                parts,
                json!({"functionCall": call}),
            ]
        }
    }
}

#[test]
fn reads_a_response_or_any_part_of_it_that_holds_the_calls() {
    for format in Format::ALL {
        for message in wrappings(format) {
            assert_eq!(calls(format, &message), json!([["1", "f", {"a": 1}]]), "{message}");
        }
    }
}

#[test]
fn another_vendors_message_is_named_and_never_read_as_empty() {
    for actual in Format::ALL {
        for message in wrappings(actual) {
            for asked in Format::ALL.into_iter().filter(|&asked| asked != actual) {
                let why = read_calls(asked, &message).unwrap_err();
                assert!(why.contains(&format!("`{actual}`, not `{asked}`")), "{message}: {why}");
            }
        }
    }
}

#[test]
fn a_final_answer_has_no_calls() {
    for (format, message) in [
        (Openai, json!({"role": "assistant", "content": "Done.", "tool_calls": null})),
        (OpenaiResponses, json!({"output": [{"type": "message"}]})),
        (Anthropic, json!({"role": "assistant", "content": "Done."})),
        (Gemini, json!({"candidates": [{"finishReason": "SAFETY"}]})),
    ] {
        assert_eq!(calls(format, &message), json!([]));
    }
}

#[test]
fn refuses_what_is_not_one_turn_of_a_model() {
    let turn = &wrappings(Openai)[1];
    for (format, message, reason) in [
        (Openai, json!({"error": {"message": "quota"}}), "expected an assistant message"),
        (Openai, json!({"choices": [{"delta": turn}]}), "expected an assistant message"),
        (Openai, json!({"choices": [{"message": turn}, {"message": turn}]}), "exactly one"),
        (Openai, json!([{"role": "user"}, turn]), "expected an assistant message"),
        (Openai, json!({"role": "assistant", "tool_calls": "[]"}), "is a list"),
        (Openai, json!({"role": "assistant", "function_call": {"name": "f"}}), "older"),
        (
            OpenaiResponses,
            json!([{"type": "function_call"}, {"type": "function_call_output"}]),
            "latest turn",
        ),
        (OpenaiResponses, json!("hello"), "expected a response"),
        (Anthropic, json!({"type": "error"}), "expected an assistant message"),
        (Anthropic, json!([{"role": "assistant", "content": []}]), "expected an assistant message"),
        (Gemini, json!([{"role": "model", "parts": []}]), "expected a response"),
        (Gemini, json!({"parts": [{"functionResponse": {}}]}), "latest turn"),
    ] {
        let why = read_calls(format, &message).unwrap_err();
        assert!(why.contains(reason), "{message}: {why}");
    }
}

#[test]
fn a_faulty_call_keeps_its_place() {
    let message = json!({"tool_calls": [7, {"id": 2, "function": {"name": "f"}}]});
    assert_eq!(calls(Openai, &message), json!([[null, "", null], ["2", "f", null]]));
}

#[test]
fn calls_are_finished_only_for_a_reason_that_is_known_to_be_complete() {
    for (format, holder, key, complete, early) in [
        (
            Openai,
            "/choices/0",
            "finish_reason",
            json!(["tool_calls", "stop", "STOP", "eos"]),
            json!(["length", "content_filter", "error", "new", "", null]),
        ),
        (
            OpenaiResponses,
            "",
            "status",
            json!(["completed", null]),
            json!(["incomplete", "failed", "cancelled", "in_progress", "new"]),
        ),
        (OpenaiResponses, "/output/1", "status", json!(["completed", null]), json!(["incomplete"])),
        (
            Anthropic,
            "",
            "stop_reason",
            json!(["tool_use", "end_turn", "stop_sequence"]),
            json!(["max_tokens", "model_context_window_exceeded", "refusal", "pause_turn", null]),
        ),
        (
            Gemini,
            "/candidates/0",
            "finishReason",
            json!(["STOP", 1, null]),
            json!(["MAX_TOKENS", "SAFETY", "MALFORMED_FUNCTION_CALL", "NEW", 2]),
        ),
        (Gemini, "/candidates/0", "finish_reason", json!(["STOP", null]), json!(["MAX_TOKENS"])),
        (
            Gemini,
            "/candidates/0/content/parts/0/functionCall",
            "willContinue",
            json!([false, null]),
            json!([true]),
        ),
        (
            Gemini,
            "/candidates/0/content/parts/0/functionCall",
            "partial_args",
            json!([[], null]),
            json!([[{"json_path": "$.a"}]]),
        ),
    ] {
        for (reasons, is_early) in [(complete, false), (early, true)] {
            for reason in reasons.as_array().unwrap() {
                let mut reply = wrappings(format).remove(0);
                reply.pointer_mut(holder).unwrap()[key] = reason.clone();
                let call = read_calls(format, &reply).unwrap().remove(0);
                assert_eq!(call.unfinished.is_some(), is_early, "{reply}");
            }
        }
    }
}
