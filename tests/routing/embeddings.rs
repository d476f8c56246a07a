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
mod external {
    use serde_json::Value;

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
}
