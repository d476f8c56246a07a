//! `state`, `gc` and `backup`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use super::{Global, output};
use crate::error::Error;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Show how much state each skill keeps, or clear a skill's
    State {
        /// Erase this skill's state
        #[arg(long, value_name = "NAME")]
        clear: Option<String>,
        /// Erase only what it keeps for this user
        #[arg(long, requires = "clear", value_parser = NonEmptyStringValueParser::new())]
        user: Option<String>,
    },
    /// Remove the stored versions that no rollout, rollback, approval or pause can reach
    Gc {
        /// List them, and remove nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Copy the embedded store to a new file, even while it is in use
    Backup { file: PathBuf },
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    match command {
        Command::State { clear: None, .. } => show_state(global).await?,
        Command::State { clear: Some(skill), user } => {
            let entries = global.store_host().await?.clear_state(&skill, user.as_deref()).await?;
            match global.json {
                true => output::print_json(&json!({"skill": skill, "entries": entries}))?,
                false => output::print_line(format!("Erased entries of `{skill}`: {entries}."))?,
            }
        }
        Command::Gc { dry_run } => gc(dry_run, global).await?,
        Command::Backup { file } => backup(&file, global).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn show_state(global: &Global) -> Result<()> {
    let host = global.store_host().await?;
    let (skills, quota) = (host.state_use().await?, host.config().state_quota.0);
    if global.json {
        return output::print_json(&json!({"quota_bytes": quota, "skills": skills}));
    }
    let rows = skills.into_iter().map(|it| {
        let [size, quota] = [it.bytes, quota].map(|bytes| ByteSize(bytes).to_string());
        [it.skill, it.entries.to_string(), size, quota]
    });
    output::table(&["SKILL", "ENTRIES", "SIZE", "QUOTA"], rows)
}

async fn gc(dry_run: bool, global: &Global) -> Result<()> {
    let remover = (!dry_run).then(super::operator);
    let garbage = global.store_host().await?.collect_garbage(remover.as_deref()).await?;
    if global.json {
        return output::print_json(&json!({"removed": !dry_run, "versions": garbage}));
    }
    if garbage.is_empty() {
        output::note("There is no version to remove.");
    }
    let verb = if dry_run { "Would remove" } else { "Removed" };
    let mut lines = garbage.iter().map(|it| format!("{verb} {}@{}", it.skill, it.version));
    lines.try_for_each(output::print_line)
}

async fn backup(file: &Path, global: &Global) -> Result<()> {
    let folder = global.setup()?.config.state;
    if folder.contains("://") {
        let message = "backup copies an embedded store; for Postgres, use pg_dump";
        return Err(Error::Invalid(message.to_owned()).into());
    }
    let bytes = crate::store::backup(folder.into(), file).await?;
    if global.json {
        return output::print_json(&json!({"file": file.to_string_lossy(), "bytes": bytes}));
    }
    output::note(format!("Wrote {} to {}", ByteSize(bytes), file.display()));
    Ok(())
}
