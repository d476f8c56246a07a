//! The rebuilds of a server with `--watch`.

use anyhow::Result;

use crate::authoring::{self, Sources, Workshops};
use crate::catalog::{Catalog, Roots, Skill};
use crate::host::{Edits, Host};

/// On a thread of its own, since reading sources blocks. The host sees each new handler by itself.
pub(super) fn start(host: &Host, workshops: Workshops) -> Result<()> {
    let (roots, edits) = (host.inner.roots.clone(), host.edits()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let work = move || runtime.block_on(run(roots, edits, workshops));
    std::thread::Builder::new().name("skillhost-watch".into()).spawn(work)?;
    Ok(())
}

async fn run(roots: Roots, mut edits: Edits, workshops: Workshops) {
    let mut sources = Sources::default();
    loop {
        let catalog = Catalog::load(&roots, None);
        for skill in catalog.names().flat_map(|name| catalog.versions(name)) {
            if skill.folder.as_deref().is_some_and(|it| workshops.contains(it))
                && sources.needs_build(skill)
            {
                rebuild(skill).await;
            }
        }
        drop(catalog);
        edits.next().await;
    }
}

async fn rebuild(skill: &Skill) {
    let said = std::cell::RefCell::new(Vec::new());
    let built = authoring::build(skill, &|line| said.borrow_mut().push(line.to_owned())).await;
    let (name, said) = (skill.name(), said.into_inner());
    match built {
        Ok(_) => {
            let warnings = said.iter().filter_map(|line| line.strip_prefix("warning: "));
            warnings.for_each(|warning| tracing::warn!("building {name}: {warning}"));
            tracing::info!("rebuilt {name}");
        }
        Err(error) => {
            tracing::warn!("keeping the handler of {name}:\n{}\n{error:#}", said.join("\n"))
        }
    }
}
