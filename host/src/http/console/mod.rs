//! The console's files, built into the binary. They hold no data: that comes from `/v1`.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Only these files run, they talk to this server alone, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; media-src data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($media_type:literal: $($name:literal),+;)+) => {
        [
            ("/", "text/html; charset=utf-8", include_str!("index.html")),
            $($((concat!("/console/", $name), $media_type, include_str!($name)),)+)+
        ]
    };
}

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let files = files! {
        "image/svg+xml": "icon.svg";
        "text/css; charset=utf-8": "base.css", "pages.css", "steering.css", "values.css";
        "text/javascript; charset=utf-8":
            "api.js", "app.js", "approvals.js", "arguments.js", "calls.js", "chart.js",
            "controls.js", "dialog.js", "dom.js", "figures.js", "filters.js", "format.js",
            "health.js", "parts.js", "results.js", "rollouts.js", "router.js", "schema.js",
            "shadow.js", "skill.js", "skills.js", "steer.js", "trace.js", "try.js", "values.js";
    };
    files.into_iter().fold(Router::new(), |router, (path, media_type, text)| {
        let headers =
            [(header::CONTENT_TYPE, media_type), (header::CONTENT_SECURITY_POLICY, POLICY)];
        router.route(path, get(move || async move { (headers, text) }))
    })
}
