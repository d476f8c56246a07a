//! The flags that every command takes, and the hosts that they describe.

use std::path::PathBuf;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use crate::authoring::Workshops;
use crate::call::Approver;
use crate::error::Error;
use crate::host::{Builder, Host, Setup, Tolerance};

#[derive(clap::Args)]
pub(super) struct Global {
    /// A folder of skills; repeat it for more, by rank [default: skills]
    #[arg(long, global = true, value_name = "DIR")]
    skills: Vec<PathBuf>,

    /// The configuration [default: skillhost.yaml, if it exists]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The store [default: .skillhost]
    #[arg(long, global = true, value_name = "DIR|URL")]
    state: Option<String>,

    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,

    /// For development: grant each skill what it declares, secrets apart
    #[arg(long, global = true)]
    trust: bool,

    /// To shut down when the command has ended.
    #[arg(skip)]
    hosts: Mutex<Vec<Host>>,
}

impl Global {
    pub fn builder(&self) -> Builder {
        let builder = Host::builder().compile_apart().trust(self.trust);
        let mut builder = self.skills.iter().fold(builder, Builder::skills);
        if let Some(config) = &self.config {
            builder = builder.config(config);
        }
        if let Some(state) = &self.state {
            builder = builder.state(state);
        }
        builder
    }

    /// The configuration alone, for a command that needs no host.
    pub fn setup(&self) -> Result<Setup, Error> {
        self.builder().one_shot(Tolerance::Nothing).setup()
    }

    /// A host for one command. It asks for approvals at the terminal, if there is one.
    pub async fn host(&self) -> Result<Host> {
        self.build(
            self.builder()
                .one_shot(Tolerance::Nothing)
                .approved_by(Approver::new(super::operator(), super::consent::ask_at_terminal)),
        )
        .await
    }

    /// A host that starts even though manifests are faulty.
    pub async fn store_host(&self) -> Result<Host> {
        self.build(self.builder().one_shot(Tolerance::Manifests)).await
    }

    #[cfg(feature = "mcp")]
    pub async fn server_host(&self, watch: bool) -> Result<Host> {
        let host = self.build(self.builder().watch(watch)).await?;
        if watch {
            super::rebuild::start(&host, self.workshops()?)?;
        }
        Ok(host)
    }

    pub fn workshops(&self) -> Result<Workshops, Error> {
        Ok(Workshops::in_cache(&self.builder().cache_folder()?))
    }

    pub async fn build(&self, builder: Builder) -> Result<Host> {
        let host = builder.build().await?;
        self.hosts.lock().push(host.clone());
        Ok(host)
    }

    pub async fn shutdown(&self) -> Result<()> {
        let hosts = std::mem::take(&mut *self.hosts.lock());
        for host in hosts {
            host.shutdown().await.context("the journal could not be written")?;
            // The process is about to exit, which frees a large catalog faster than this would.
            std::mem::forget(host);
        }
        Ok(())
    }
}
