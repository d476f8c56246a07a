//! A result with pictures and files.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::*;
use crate::content::{CONTENT, echo, file, picture, text};

#[tokio::test]
async fn a_repeat_is_content_whatever_serves_by_then() {
    let mut rig = Rig::new(&[("probe", &format!("{CONTENT}{GATED}")), ("probe@2", "")]);
    let call = ask("probe", [post("pay"), echo(json!([picture()]))]).key("k");
    let refusal = rig.call(&call).await.is("approval_required");
    assert_eq!(refusal.get("content"), None);
    rig.approve(&refusal).await;
    let first = rig.call(&call).await.is("ok");

    rig.roll_out("probe", 2, 100).await;
    rig.crash(0).await;
    let repeat = rig.call(&call).await.is("ok");
    for told in [rig.row(&first).await, rig.row(&repeat).await, first, repeat] {
        assert_eq!((&told["content"], &told["result"]), (&json!(true), &json!([picture()])));
    }
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn a_file_is_stored_whole_or_without_the_value() {
    let rig = Rig::new(&[("probe", ""), ("child", &format!("{CONTENT}{CARD}"))]);
    let (csv, pdf) =
        (STANDARD.encode(format!("a,{NUMBER}")), STANDARD.encode(format!("%PDF-{NUMBER}")));
    let blocks = json!([
        text(NUMBER),
        picture(),
        file("a:csv", "text/csv", &csv),
        file("a:pdf", "application/pdf", &pdf),
    ]);
    let stored = json!([
        text("[redacted]"),
        picture(),
        file("a:csv", "text/csv", &STANDARD.encode("a,[redacted]")),
        {"type": "resource", "resource": {"uri": "a:pdf", "text": "[redacted]"}},
    ]);
    let child = ask("child", [echo(blocks.clone())]).arg("card", NUMBER);
    for (call, is_content) in [(child.clone(), true), (ask("probe", [child.nested()]), false)] {
        let call = call.key("k");
        let first = rig.call(&call).await.is("ok");
        assert_eq!((&first["result"], first["content"] == true), (&blocks, is_content));
        for told in [rig.row(&first).await, rig.call(&call).await] {
            assert_eq!((&told["result"], told["content"] == true), (&stored, is_content));
        }
    }
    assert!([NUMBER, &csv, &pdf].iter().all(|it| !rig.leaks(it)));

    let pin = ask("child", [echo(json!([picture()]))]).arg("card", "png");
    let told = rig.call(&pin).await.is("ok");
    assert_eq!(rig.row(&told).await["result"], json!([picture()]));
}

#[tokio::test]
async fn a_replay_and_a_shadow_compare_the_bytes() {
    let version = |blob| {
        let steps = json!([echo(json!([file("a:b", "application/zip", blob)]))]);
        format!("{CONTENT}parameters: {}", json!({"properties": {"steps": {"default": steps}}}))
    };
    let rig = Rig::new(&[("probe", &version("UEsx")), ("probe@2", &version("UEsy"))]);
    let plan = json!({"version": "2.0.0", "shadow": true, "accept_changes": true});
    rig.post("/v1/rollouts/probe/start", plan).await.ok();
    assert_eq!(rig.call(&Ask { body: json!({}), ..pay("probe") }).await["content"], true);
    let expected = json!({"same": 0, "different": 1, "skipped": 0});
    let shadow = async || rig.get("/v1/rollouts/probe").await.ok()["shadow"] == expected;
    eventually("the shadow has run", shadow).await;
    rig.rows().await;
    let replay = |version| rig.project.cli(["replay", "probe", "--against", version, "--trust"]);
    replay("1.0.0").ok();
    assert_contains(replay("2.0.0").exits(1).stdout, r#""blob": "(3 bytes, "#);
}
