//! The host's own log, on stderr.

use std::io::{self, IsTerminal};

use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

#[derive(Debug, clap::Args)]
pub(super) struct Logging {
    /// How to write the log on stderr
    #[arg(long, global = true, env = "SKILLHOST_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(value_enum, ignore_case = true, default_value_t)]
    log_format: Format,

    /// error, warn, info or debug [default: warn for text, info for json]
    #[arg(long, global = true, env = "SKILLHOST_LOG_LEVEL", value_name = "LEVEL")]
    log_level: Option<Level>,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl Logging {
    pub(super) fn init(&self) {
        let layer = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
        // A log that cannot be written has nowhere to complain.
        let layer = layer.log_internal_errors(false);
        let (layer, usual_level) = match self.log_format {
            Format::Text if io::stderr().is_terminal() => {
                (layer.without_time().boxed(), Level::WARN)
            }
            Format::Text => (layer.with_ansi(false).boxed(), Level::WARN),
            Format::Json => (layer.json().flatten_event(true).boxed(), Level::INFO),
        };
        let level = self.log_level.unwrap_or(usual_level);
        // Libraries say no more than warnings: below that they log whole messages and queries,
        // with arguments that the journal masks.
        let filter = Targets::new()
            .with_default(level.min(Level::WARN))
            // It complains of every error that it returns, and of every client that hangs up.
            .with_target(
                "rmcp",
                if level > Level::INFO { LevelFilter::WARN } else { LevelFilter::OFF },
            )
            .with_target(env!("CARGO_CRATE_NAME"), level);
        // An embedder's own subscriber stays in place.
        tracing_subscriber::registry().with(layer).with(filter).try_init().ok();
    }
}
