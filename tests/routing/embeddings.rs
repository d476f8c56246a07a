use super::instruction_skills;
use crate::harness::assert_contains;

#[test]
fn a_model_that_cannot_be_run_is_an_error_and_not_ignored() {
    let project = instruction_skills();
    project.config("router: {model: ./empty}").write("empty/README", "");
    let cause = if cfg!(feature = "embeddings") { "config.json" } else { "--features embeddings" };
    assert_contains(project.cli(["route", "anything"]).exits(2).stderr, cause);
}

#[cfg(feature = "embeddings")]
#[tokio::test(flavor = "multi_thread")]
async fn a_model_that_the_hub_lacks_is_named_and_stops_only_routing() {
    let hub = crate::harness::Mock::start(axum::Router::new());
    let mut project = instruction_skills();
    project.env("HF_ENDPOINT", &hub.url).config("router: {model: nobody/nothing}");
    assert_contains(
        project.cli(["route", "anything"]).exits(2).stderr,
        "`nobody/nothing` is neither",
    );
    project.cli(["call", "release-readiness"]).ok();
}

#[cfg(feature = "embeddings")]
#[test]
fn a_model_whose_files_ask_for_what_cannot_be_done_is_refused() {
    use serde_json::json;

    let module =
        |kind, path| json!({"type": format!("sentence_transformers.models.{kind}"), "path": path});
    let (transformer, pooling) = (module("Transformer", ""), module("Pooling", "1_Pooling"));
    let (usage, pools) = ("config_sentence_transformers.json", "1_Pooling/config.json");
    for (file, content, cause) in [
        ("modules.json", json!([transformer, pooling, module("Dense", "2_Dense")]), "Dense"),
        ("modules.json", json!([transformer, module("Pooling", "gone")]), "gone/config.json"),
        ("modules.json", json!([transformer, module("Pooling", "..")]), "outside"),
        ("modules.json", json!({}), "cannot read modules.json"),
        (pools, json!({"pooling_mode_lasttoken": true}), "`lasttoken`"),
        (pools, json!({"pooling_mode": ["cls", "mean"]}), "`cls` and `mean`"),
        (pools, json!({"include_prompt": false}), "`include_prompt`"),
        (usage, json!({"similarity_fn_name": "dot"}), "`dot`"),
        (
            "config.json",
            json!({"architectures": ["BertForSequenceClassification"]}),
            "no embedding model",
        ),
    ] {
        let project = instruction_skills();
        project.config("router: {model: ./model}");
        let write =
            |file, it: &serde_json::Value| project.write(&format!("model/{file}"), it.to_string());
        write("modules.json", &json!([transformer, pooling]));
        write(pools, &json!({"pooling_mode_mean_tokens": true}));
        write(usage, &json!({"prompts": {"query": "query: "}}));
        write(file, &content);
        assert_contains(project.cli(["route", "anything"]).exits(2).stderr, cause);
    }
}

#[cfg(feature = "embeddings")]
mod external {
    use serde_json::{Value, json};

    use super::super::draft;
    use crate::harness::Project;

    #[test]
    #[ignore = "external: needs all-MiniLM-L6-v2 from Hugging Face"]
    fn a_model_finds_what_no_word_shows_and_keeps_out_of_what_it_cannot_read() {
        let mut project = Project::new();
        let cache = project.path("cache");
        project.env("SKILLHOST_CACHE", cache.to_str().unwrap());
        draft(&project, "plumber", "Send a plumber to repair taps, drains and water pipes.", "");
        draft(&project, "locksmith", "Send a locksmith to open a door.", "");
        draft(&project, "invoice", "开具增值税发票。", "");
        let route = |project: &Project, text| project.cli(["--json", "route", text]).ok().json();
        let (leak, chinese) = ("The faucet under my sink is leaking", "帮我开一张发票");
        assert_eq!(route(&project, leak)["decision"], "abstain");
        let without = route(&project, chinese);

        project.config("router: {model: sentence-transformers/all-MiniLM-L6-v2}");
        let first = route(&project, leak);
        assert_eq!(first["skill"], "plumber", "{first:#}");
        assert_eq!(route(&project, "Explain rotary position embeddings.")["skill"], Value::Null);
        assert_eq!(route(&project, chinese), without);

        // From here on the hub would answer nothing, so everything comes from the cache.
        project.env("HF_ENDPOINT", "not a URL");
        let vectors = || {
            let files =
                walkdir::WalkDir::new(cache.join("vectors")).min_depth(2).sort_by_file_name();
            let modified = |it: walkdir::DirEntry| it.metadata().unwrap().modified().unwrap();
            files.into_iter().map(Result::unwrap).map(modified).collect::<Vec<_>>()
        };
        let before = vectors();
        assert_eq!(route(&project, leak), first);
        assert_eq!(vectors(), before);
        draft(&project, "locksmith", "Cut a key.", "");
        route(&project, leak);
        assert_eq!(vectors().len(), before.len() + 1);

        project.config("router: {model: cache/models/sentence-transformers/all-MiniLM-L6-v2}");
        assert_eq!(route(&project, leak)["skill"], "plumber");
    }

    #[test]
    #[ignore = "external: needs e5-small-v2 from Hugging Face"]
    fn a_models_files_decide_its_prefixes_and_its_pooling() {
        let mut project = Project::new();
        let cache = project.path("cache");
        project.env("SKILLHOST_CACHE", cache.to_str().unwrap());
        project.config("router: {model: intfloat/e5-small-v2}");
        draft(&project, "plumber", "Send a plumber to repair taps, drains and water pipes.", "");
        let similarity_with = |file: &str, content: Value| {
            project
                .write(&format!("cache/models/intfloat/e5-small-v2/{file}"), content.to_string());
            let route = project.cli(["--json", "route", "The faucet under my sink is leaking"]);
            route.ok().json()["candidates"][0]["similarity"].as_f64().unwrap()
        };
        let usage = "config_sentence_transformers.json";
        let by_its_card = similarity_with(usage, json!({}));
        assert_ne!(similarity_with("README.md", json!("")), by_its_card);
        let prompts = |query, document| json!({"prompts": {"query": query, "document": document}});
        assert_ne!(similarity_with(usage, prompts("passage: ", "query: ")), by_its_card);
        assert_eq!(similarity_with(usage, prompts("query: ", "passage: ")), by_its_card);

        let pooled = |keys| similarity_with("1_Pooling/config.json", keys);
        let first =
            pooled(json!({"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}));
        assert_eq!(pooled(json!({"pooling_mode": "cls"})), first);
        assert_ne!(first, by_its_card);
        assert!(![first, by_its_card].contains(&pooled(json!({"pooling_mode": "max"}))));
    }
}
