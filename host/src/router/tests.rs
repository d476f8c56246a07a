use super::*;
use crate::manifest::Manifest;

const WEATHER: &str = "{name: weather, description: Get the forecast for a city.}";
const REFUND: &str = "{name: refund, description: Refund a delivered order.}";

fn documents(manifests: &[&str]) -> Vec<Document> {
    let read = |yaml: &&str| Document::new(&serde_yaml::from_str::<Manifest>(yaml).unwrap());
    manifests.iter().map(read).collect()
}

fn route(manifests: &[&str], text: &str) -> Choice {
    Router::new(&documents(manifests), &[], &RouterConfig::default()).route(text).unwrap()
}

fn selected(manifests: &[&str], text: &str) -> Option<String> {
    let verdict = route(manifests, text);
    (verdict.decision == RouteDecision::Select).then(|| verdict.candidates[0].skill.clone())
}

fn score(manifest: &str, text: &str) -> f64 {
    let candidates = route(&[manifest, WEATHER], text).candidates;
    candidates.iter().find(|it| it.skill == "it").map_or(0.0, |it| it.score)
}

#[test]
fn every_field_counts() {
    for keys in [
        "description: Feed a wombat.",
        "description: x, tags: [wombats]",
        "description: x, routing: {examples: [my wombat is hungry]}",
        "description: x, parameters: {properties: {wombatName: {}}}",
        "description: x, parameters: {properties: {a: {items: {description: A wombat.}}}}",
        "description: x, parameters: {properties: {a: {enum: [wombat]}}}",
    ] {
        let manifest = format!("{{name: it, {keys}}}");
        assert_eq!(selected(&[&manifest, WEATHER], "Wombats!").as_deref(), Some("it"), "{keys}");
    }
    let named = "{name: feed_wombat, description: x}";
    assert_eq!(selected(&[named, WEATHER], "wombat").as_deref(), Some("feed_wombat"));
}

#[test]
fn requests_in_any_script() {
    for (description, text) in [
        ("查询快递的物流进度", "帮我查一下快递到哪了"),
        ("荷物の配送状況を調べる", "配送状況を教えて"),
        ("Отслеживание посылки по номеру", "где моя ПОСЫЛКА"),
        ("Réserver un café", "un cafe\u{301} ＲＥＳＥＲＶＥＲ"),
        ("택배 배송을 조회합니다", "택배가 어디 있나요 배송 조회"),
    ] {
        let manifest = format!("{{name: it, description: {description}}}");
        assert_eq!(selected(&[&manifest, WEATHER], text).as_deref(), Some("it"), "{text}");
    }
}

#[test]
fn a_topic_stands_in_for_a_shared_word() {
    let verdict = route(&[WEATHER, REFUND], "Will it rain in the city?");
    assert_eq!(verdict.decision, RouteDecision::Select);
    assert_eq!(verdict.candidates[0].matched, ["city"]);
    assert_eq!(verdict.candidates[0].related, ["rain"]);
}

#[test]
fn nothing_is_a_good_answer() {
    for text in ["", "the of and", "Explain rotary position embeddings.", "Get me a wombat pelt"] {
        assert_eq!(route(&[WEATHER, REFUND], text).decision, RouteDecision::Abstain, "{text}");
    }
    assert_eq!(route(&[], "weather").decision, RouteDecision::Abstain);
}

#[test]
fn an_exclusion_lowers_only_what_it_names() {
    for (plain, exclusion, excluded, wanted) in [
        ("Refund an order.", " Do not use to track an order.", "track my order", "refund my order"),
        (
            "Refund an order.",
            ", routing: {not_for: [order status]}",
            "order status",
            "refund order",
        ),
        ("办理订单退款。", "不要用于查询订单物流。", "查询订单物流", "订单退款"),
    ] {
        let with = format!("{{name: it, description: {plain}{exclusion}}}");
        let without = format!("{{name: it, description: {plain}}}");
        assert!(score(&with, excluded) < score(&without, excluded) / 2.0, "{with}");
        assert_eq!(score(&with, wanted), score(&without, wanted), "{with}");
    }
}

#[test]
fn an_exclusion_in_the_skills_own_words_still_counts() {
    let it = "{name: it, description: Convert PDF to Word., routing: {not_for: [Word to PDF]}}";
    assert!(score(it, "Word to PDF") < 0.1);
    assert!(score(it, "PDF to Word") > 0.5);
}

#[test]
fn a_close_call_asks_or_abstains() {
    let twin =
        |name: &str, rest: &str| format!("{{name: {name}, description: Send mail., {rest}}}");
    let asking = route(&[&twin("x", ""), &twin("z", "")], "send mail");
    assert_eq!((asking.decision, asking.candidates.len()), (RouteDecision::Ask, 2));
    let shy = twin("x", "invocation: {ambiguity: abstain}");
    assert_eq!(route(&[&shy, &twin("z", "")], "send mail").decision, RouteDecision::Abstain);
}

#[test]
fn the_configured_threshold_and_margin_decide() {
    let decide = |threshold, margin| {
        let config = RouterConfig { threshold, margin, ..RouterConfig::default() };
        let router = Router::new(&documents(&[WEATHER, REFUND]), &[], &config);
        router.route("refund the order for that city").unwrap().decision
    };
    assert_eq!(decide(None, None), RouteDecision::Select);
    assert_eq!(decide(Some(0.99), None), RouteDecision::Abstain);
    assert_eq!(decide(None, Some(0.9)), RouteDecision::Ask);
}

#[test]
fn the_best_come_in_order() {
    assert_eq!(bar::best(&[0.1, 0.0, 0.5, 0.2, 0.5, 0.3, 0.05, 0.4]), [2, 4, 7, 5, 3]);
}

#[test]
fn descriptions_that_route_badly() {
    for (description, expected) in [
        ("Helps with various things.", Some("vague")),
        ("A useful general-purpose tool for many tasks.", Some("vague")),
        ("工具", Some("vague")),
        ("PDF tool: pdf merge, pdf split, best pdf, free pdf", Some("`pdf`, 5 times")),
        ("ant, bee, cow, elk, emu, fox, gnu, hen, owl, pig, ram, yak", Some("stuffed")),
        ("pdf excel csv chart email image video music travel hotel flight stock", Some("stuffed")),
        ("Refunds a delivered order!", Some("too like that of `refund`")),
        ("Cancel an order that has not been delivered yet.", None),
        ("Merge, split or rotate PDF files. Use when a PDF has too many pages.", None),
        ("查询城市的天气预报。", None),
    ] {
        let manifest = format!("{{name: it, description: '{description}'}}");
        let warnings = lint(&documents(&[REFUND, &manifest]));
        assert_eq!(warnings.len(), usize::from(expected.is_some()), "{description}: {warnings:?}");
        for ((index, warning), expected) in warnings.iter().zip(expected) {
            assert!(*index == 1 && warning.contains(expected), "{warning}");
        }
    }
}
