//! Sensitive values are in no record, and nothing else is altered.

use super::*;

const MASKED: &str = "[masked]";

/// With one mark for a value in its place and for a copy that was found elsewhere.
fn marked(value: &Value) -> Value {
    value.to_string().replace("[redacted]", MASKED).parse().unwrap()
}

fn echo(value: Value) -> Value {
    json!({"op": "echo", "value": value})
}

/// The step by which a parent gives its argument `name` to `child` as the card.
fn pass_on(name: &str) -> Value {
    pay("child").arg("card", format!("<arg:{name}>")).nested()
}

#[tokio::test]
async fn short_values_alter_nothing_else() {
    let rig = Rig::new(&[("child", &format!("{CARD}{GATED}"))]);
    let result = json!({"id": "R-75001", "total": 15000, "done": true, "note": "true to size"});
    for (index, card) in [json!("500"), json!(500), json!(true), json!("1")].into_iter().enumerate()
    {
        let others = json!({"amount": 500, "order": "A5001", "code": "500", "gift": true});
        let mut call =
            ask("child", [echo(result.clone())]).key(&index.to_string()).arg("card", card);
        for (name, value) in others.as_object().unwrap() {
            call = call.arg(name, value.clone());
        }
        let mut expected = call.arguments().clone();
        expected["card"] = MASKED.into();
        assert_eq!(rig.approve(&rig.call(&call).await).await["arguments"], expected);
        for _ in 0..2 {
            let told = rig.call(&call).await.is("ok");
            let row = rig.row(&told).await;
            assert_eq!((&told["result"], &row["result"]), (&result, &result));
            assert_eq!((&row["arguments"], &row["version"]), (&expected, &json!("1.0.0")));
        }
    }
}

#[tokio::test]
async fn copies_are_found() {
    let rig = Rig::new(&[("child", CARD)]);
    let copies = [echo(json!(["<arg:card>", "ref9<arg:card>9"]))];
    for (card, within) in [(NUMBER, "ref9[masked]9"), ("735", "ref97359")] {
        let call = ask("child", copies.clone()).arg("card", card).key(within);
        let first = rig.call(&call).await.is("ok");
        assert_eq!(first["result"], json!([card, format!("ref9{card}9")]));
        for kept in [rig.row(&first).await, rig.call(&call).await] {
            assert_eq!(marked(&kept["result"]), json!([MASKED, within]));
        }
    }
    assert!(!rig.leaks(NUMBER));
}

#[tokio::test]
async fn a_misnamed_value_is_masked() {
    let rig = Rig::new(&[("probe", ""), ("child", &format!("{CARD}{GATED}"))]);
    let call = ask("child", [echo(json!("<arg:Card>"))]).arg("Card", NUMBER).arg("payee", "Bob");
    let call = call.key("k");
    let shown = rig.approve(&rig.call(&call).await).await;
    assert_eq!([&shown["arguments"]["Card"], &shown["arguments"]["payee"]], [MASKED, "Bob"]);
    assert_eq!(rig.call(&call).await.is("ok")["result"], NUMBER);
    assert_eq!(marked(&rig.call(&call).await["result"]), MASKED);
    refused_below(
        rig.call(&ask("probe", [pass_on("CARD")]).arg("CARD", NUMBER)).await,
        "approval_required",
    );
    assert!(!rig.leaks(NUMBER));
}

#[tokio::test]
async fn a_childs_mark_reaches_up() {
    let rig = Rig::new(&[("probe", ""), ("other", ""), ("child", CARD)]);
    for name in ["card", "payment"] {
        let placeholder = format!("<arg:{name}>");
        let sibling = ask("other", [post("look")]).arg("note", &*placeholder).nested();
        let deep = ask("other", [pass_on("inner")]).arg("inner", placeholder).nested();
        for (n, steps) in
            [vec![pass_on(name)], vec![sibling, pass_on(name)], vec![deep]].into_iter().enumerate()
        {
            let call =
                ask("probe", steps).arg(name, NUMBER).arg("order", "A1").key(&format!("{name}{n}"));
            for _ in 0..2 {
                let row = rig.row(&rig.call(&call).await.is("ok")).await;
                assert_eq!(marked(&row["arguments"][name]), MASKED);
                assert_eq!(row["arguments"]["order"], "A1");
                assert!(!rig.leaks(NUMBER), "{}", call.body);
            }
        }
    }
}

#[tokio::test]
async fn a_kill_leaves_none() {
    let mut rig = Rig::new(&[("probe", ""), ("child", CARD)]);
    let call = ask("probe", [post("held"), pass_on("payment")]).arg("payment", NUMBER).key("k");
    let _caller = hold(&rig, &call).await;
    rig.crash(0).await;
    assert_eq!(kinds(&rig.rows().await), ["outcome_unknown"]);
    rig.row(&rig.call(&call).await.is("outcome_unknown")).await;
    assert!(!rig.leaks(NUMBER));
}

#[tokio::test]
async fn refusals_leave_none() {
    let rig = Rig::new(&[("probe", GATED), ("child", CARD)]);
    let call = ask("probe", [pass_on("card")]).arg("card", NUMBER);
    let refusal = rig.dispatch(std::slice::from_ref(&call)).await.remove(0);
    assert_eq!(rig.approve(&refusal).await["arguments"]["card"], MASKED);
    rig.operate("disable", "child").await;
    refused_below(rig.call(&call).await, "unavailable");
    rig.operate("disable", "probe").await;
    rig.row(&rig.call(&call).await.is("unavailable")).await;
    assert!(!rig.leaks(NUMBER));
}

#[tokio::test]
async fn a_dropped_mark_spares_repeats() {
    let rig = Rig::new(&[("child", CARD), ("child@2", "")]);
    let call = pay("child").arg("card", NUMBER).key("k");
    rig.call(&call).await.is("ok");
    rig.roll_out("child", 2, 100).await;
    assert_eq!(rig.row(&rig.call(&call).await.is("ok")).await["arguments"]["card"], MASKED);
    assert!(!rig.leaks(NUMBER));
}
