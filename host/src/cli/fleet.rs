//! `push` and `copy-store`.

use std::process::ExitCode;

use anyhow::Result;

use super::{Global, output};
use crate::error::Error;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Publish a skill to an OCI registry, with your Docker credentials
    #[cfg(feature = "oci")]
    Push {
        #[arg(value_name = "DIR")]
        folder: std::path::PathBuf,
        #[arg(value_name = "oci://REF")]
        reference: String,
    },
    /// Copy the embedded store, whole, into an empty Postgres database
    #[cfg(feature = "postgres")]
    CopyStore {
        /// A postgres:// URL. The password may be in PGPASSWORD
        #[arg(long, value_name = "URL")]
        to: String,
    },
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    match command {
        #[cfg(feature = "oci")]
        Command::Push { folder, reference } => push(&folder, &reference, global).await?,
        #[cfg(feature = "postgres")]
        Command::CopyStore { to } => copy_store(&to, global).await?,
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(feature = "oci")]
async fn push(folder: &std::path::Path, reference: &str, global: &Global) -> Result<()> {
    let skill =
        crate::catalog::Skill::from_folder(folder).map_err(crate::problem::Problem::into_error)?;
    let bundle = skill.bundle().map_err(|error| Error::Invalid(format!("cannot push: {error}")))?;
    let (name, version) = (skill.name(), skill.version());
    if skill.kind == crate::catalog::SkillKind::Draft {
        output::note(format!("warning: `{name}` has no handler, so it is published as a draft"));
    }
    let pinned =
        crate::oci::push(reference, &skill, &bundle, &global.builder().outbound()?).await?;
    if global.json {
        return output::print_json(&serde_json::json!({
            "skill": name, "version": version, "digest": bundle.digest(), "reference": pinned,
        }));
    }
    output::note(format!("Pushed {name}@{version} to {reference}"));
    output::print_line(pinned)
}

#[cfg(feature = "postgres")]
async fn copy_store(url: &str, global: &Global) -> Result<()> {
    use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

    let source = global.setup()?.config.state;
    if source.contains("://") {
        let message = "copy-store reads an embedded store; name its folder with --state";
        return Err(Error::Invalid(message.to_owned()).into());
    }
    if !crate::store::is_postgres(url) {
        return Err(Error::Invalid("--to takes a postgres:// URL".to_owned()).into());
    }
    let style =
        ProgressStyle::with_template("Copying {wide_bar} {human_pos}/{human_len} rows {eta}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let progress = move |done, all| {
        bar.set_length(all);
        bar.set_position(done);
    };
    let copied = crate::store::copy(source.into(), url, progress).await?;
    if global.json {
        output::print_json(&copied)?;
    } else {
        let rows = copied.rows.iter().map(|(table, count)| [table.clone(), count.to_string()]);
        output::table(&["TABLE", "ROWS"], rows)?;
    }
    anyhow::ensure!(
        !copied.source_changed,
        "a host wrote to the store during the copy, and the copy lacks that; stop every host, run \
         DROP SCHEMA skillhost CASCADE in Postgres, and copy again"
    );
    output::note("Copied. Now set `state` in skillhost.yaml to that URL.");
    Ok(())
}
