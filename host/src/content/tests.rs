use serde_json::json;

use super::*;

fn image(data: &str, label: &str) -> Value {
    json!({"type": "image", "data": data, "mimeType": label})
}

fn resource(resource: Value) -> Value {
    json!({"type": "resource", "resource": resource})
}

fn annotated(annotations: Value) -> Value {
    json!({"type": "text", "text": "", "annotations": annotations})
}

#[test]
fn every_kind_of_block_passes_unchanged() {
    let time = "2026-01-31T09:00:00+01:00";
    let blocks = json!([
        annotated(json!({"audience": ["user"], "priority": 1, "lastModified": time})),
        image("YQ==", "Image/SVG+XML; charset=utf-8"),
        {"type": "audio", "data": "YQ==", "mimeType": "audio/wav", "_meta": {"a": null}},
        resource(json!({"uri": "file:///退款 1.csv", "text": "a,b"})),
        resource(json!({"uri": "shop:empty", "blob": ""})),
        {"type": "resource_link", "uri": "https://a.test/1", "name": "one", "size": 7},
    ]);
    for result in [blocks, json!([])] {
        let mut checked = result.clone();
        assert_eq!(check(&mut checked), Ok(()));
        assert_eq!(checked, result);
    }
}

#[test]
fn what_libraries_write_is_made_regular() {
    let mut result = json!([
        image("YWJj\r\nZA\n", "image/png"),
        resource(json!({"uri": "a:b", "blob": "YQ", "text": null, "mimeType": null})),
        annotated(Value::Null),
    ]);
    check(&mut result).unwrap();
    let expected = json!([
        image("YWJjZA==", "image/png"),
        resource(json!({"uri": "a:b", "blob": "YQ=="})),
        {"type": "text", "text": ""},
    ]);
    assert_eq!(result, expected);
}

#[test]
fn a_fault_is_named_with_its_block() {
    for (block, fault) in [
        (json!("hello"), "whose `type` is"),
        (json!({"type": "video"}), "whose `type` is"),
        (json!({"type": "text", "text": 7}), "`text`, a string"),
        (json!({"type": "image", "data": "YQ==", "mime_type": "image/png"}), "`mimeType`"),
        (image("data:image/png;base64,YQ==", "image/png"), "`data:` prefix"),
        (image("-_-_", "image/png"), "standard base64"),
        (image("", "image/png"), "empty"),
        (image("YQ==", "png"), "like image/png"),
        (image("YQ==", "application/pdf"), "other files are resources"),
        (resource(json!({"uri": "a.csv", "text": ""})), "a scheme"),
        (resource(json!({"uri": "a:b"})), "either"),
        (resource(json!({"uri": "a:b", "text": "", "blob": ""})), "either"),
        (json!({"type": "resource_link", "uri": "a:b"}), "`name`"),
        (annotated(json!({"priority": 2})), "0 to 1"),
        (annotated(json!({"audience": ["model"]})), "`audience`"),
        (annotated(json!({"lastModified": "today"})), "`lastModified`"),
    ] {
        let said = check(&mut json!([annotated(json!({})), block])).unwrap_err();
        assert!(said.starts_with("block 1: ") && said.contains(fault), "{block}: {said}");
    }
    assert!(check(&mut image("YQ==", "image/png")).unwrap_err().contains("a list"));
}

#[test]
fn only_a_list_of_blocks_with_more_than_text_has_media() {
    let (text, picture) = (annotated(json!({})), image("YQ==", "image/png"));
    for (result, expected) in [
        (json!([text, picture]), true),
        (json!([text]), false),
        (json!([]), false),
        (json!([picture, 1]), false),
        (json!([{"type": "image", "url": "https://a.test/1.png"}]), false),
        (picture.clone(), false),
    ] {
        assert_eq!(has_media(&result), expected, "{result}");
    }
}

#[test]
fn each_block_has_a_form_in_text() {
    let file = |label| resource(json!({"uri": "a:b", "mimeType": label, "blob": "YSxi"}));
    for (block, expected) in [
        (file("text/csv"), "[a:b, text/csv, 3 bytes]\na,b"),
        (
            file("application/zip"),
            "[left out, since it cannot be shown here: a:b, application/zip, 3 bytes]",
        ),
        (
            image("/9j/4A==", "image/png"),
            "[left out, since it cannot be shown here: image/jpeg, 4 bytes]",
        ),
        (resource(json!({"uri": "a:b", "text": "hi"})), "[a:b]\nhi"),
        (json!({"type": "resource_link", "uri": "a:b", "name": "B"}), "[link: B, a:b]"),
    ] {
        assert_eq!(as_text(&block), expected);
    }
}
