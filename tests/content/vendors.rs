//! Each vendor's form. tests/vendors/sdk_types.py holds the same to the vendors' own types.

use skillhost::{Format, Host};

use super::*;

/// `%PDF-1.4`
const PDF: &str = "JVBERi0xLjQ=";
const SHOWN: &str = "[attached: image/png, 69 bytes]";
const FILED: &str = "[attached: file:///May%20bill, application/pdf, 8 bytes]";
const UNHEARD: &str = "[left out, since it cannot be shown here: audio/wav, 46 bytes]";

/// The picture has the wrong label, and one text is empty, as no vendor allows.
fn blocks() -> Value {
    let picture = json!({"type": "image", "data": PNG, "mimeType": "image/jpeg"});
    json!([
        text("A dot."),
        text(" "),
        picture,
        file("file:///May%20bill", "application/pdf", PDF),
        sound()
    ])
}

/// The answer to a message that has each skill return a value.
async fn reply(host: &Host, format: Format, calls: &[(&str, Value)]) -> Value {
    let calls = calls.iter().enumerate().map(|(index, (name, value))| {
        let (id, args) = (format!("c{index}"), returning(value));
        match format {
            Format::Openai => json!({"id": id, "function": {"name": name, "arguments": args}}),
            Format::Anthropic => json!({"type": "tool_use", "id": id, "name": name, "input": args}),
            Format::Gemini => json!({"functionCall": {"name": name, "args": args}}),
            _ => json!({"type": "function_call", "call_id": id, "name": name, "arguments": args}),
        }
    });
    host.dispatch(format, calls.collect(), |call| call).await.unwrap()
}

#[tokio::test]
async fn each_vendor_gets_its_own_form_or_a_note() {
    let project = project();
    let (host, calls) = (project.host().await, [("probe", blocks()), ("other", json!([1]))]);
    let png = format!("data:image/png;base64,{PNG}");
    let pdf = format!("data:application/pdf;base64,{PDF}");
    let (told, plain) = (["A dot.", SHOWN, FILED, UNHEARD].join("\n"), calls[1].1.to_string());

    let expected = json!([
        {"role": "tool", "tool_call_id": "c0", "content": told},
        {"role": "tool", "tool_call_id": "c1", "content": plain},
        {"role": "user", "content": [
            text("Attached to the result of the tool call c0:"),
            {"type": "image_url", "image_url": {"url": png}},
            {"type": "file", "file": {"filename": "May bill.pdf", "file_data": pdf}},
        ]},
    ]);
    assert_eq!(reply(&host, Format::Openai, &calls).await, expected);

    let expected = json!([
        {"type": "input_text", "text": "A dot."},
        {"type": "input_image", "image_url": png},
        {"type": "input_file", "filename": "May bill.pdf", "file_data": pdf},
        {"type": "input_audio", "audio_url": format!("data:audio/wav;base64,{WAV}")},
    ]);
    assert_eq!(reply(&host, Format::OpenaiResponses, &calls).await[0]["output"], expected);

    let source = |kind, data| json!({"type": "base64", "media_type": kind, "data": data});
    let expected = json!([
        text("A dot."),
        {"type": "image", "source": source("image/png", PNG)},
        {"type": "document", "title": "May bill.pdf", "source": source("application/pdf", PDF)},
        text(UNHEARD),
    ]);
    assert_eq!(reply(&host, Format::Anthropic, &calls).await["content"][0]["content"], expected);

    let inline = |kind, data| json!({"inlineData": {"mimeType": kind, "data": data}});
    let parts = [inline("image/png", PNG), inline("application/pdf", PDF)];
    let expected = json!({"name": "probe", "response": {"output": told}, "parts": parts});
    assert_eq!(
        reply(&host, Format::Gemini, &calls).await["parts"][0]["functionResponse"],
        expected
    );
}

#[tokio::test]
async fn what_a_vendor_would_refuse_is_never_sent() {
    let project = project();
    let host = project.host().await;
    let error_page = json!({"type": "image", "data": "PGh0bWw+", "mimeType": "image/png"});
    for format in [Format::Openai, Format::OpenaiResponses, Format::Anthropic, Format::Gemini] {
        let calls = [("probe", json!([error_page])), ("probe", json!([text("")]))];
        let reply = reply(&host, format, &calls).await.to_string();
        assert!(!reply.contains("PGh0bWw+") && !reply.contains(r#""""#), "{reply}");
        assert!(reply.contains("[left out") && reply.contains("(no content)"), "{reply}");
    }
}

#[tokio::test]
async fn gemini_gets_as_text_what_it_would_misread() {
    let project = project();
    let host = project.host().await;
    for (result, is_text) in [
        (json!({"$ref": "#/a"}), true),
        (json!([{"paths": {"items": {"$ref": "#/a", "b": 1}}}]), true),
        (json!({"id": 9_007_199_254_740_993_u64}), true),
        (json!([i64::MIN]), true),
        (json!({"ref": "$ref", "error": 9_007_199_254_740_992_u64, "share": 1e300}), false),
    ] {
        let reply = reply(&host, Format::Gemini, &[("other", result.clone())]).await;
        let output = if is_text { result.to_string().into() } else { result };
        assert_eq!(reply["parts"][0]["functionResponse"]["response"], json!({"output": output}));
    }
}
