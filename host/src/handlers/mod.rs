//! From a version's files to what a call runs or returns.
//!
//! Invariant: only bytes that match the version's digest are compiled or served.

mod runners;
mod scratch;
mod scripts;

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};

use self::runners::Runners;
pub(crate) use self::runners::{Premises, runner_file};
pub(crate) use self::scripts::Script;
use self::scripts::Shelf;
use crate::bundle::{self, Bundle, Digest};
use crate::call::{ErrorKind, Failure};
use crate::catalog::{Contents, Skill};
use crate::instructions::READ_FILE;
use crate::parts;
use crate::sandbox::{Code, Handler, Job, Sandbox};
use crate::scripts::{how_to_run, is_fetched, may_run, without_blanks};
use crate::store::Store;
use crate::units::Size;

pub(crate) struct Handlers {
    store: Arc<dyn Store>,
    sandbox: Sandbox,
    pub runners: Runners,
    shelf: Shelf,
}

impl Handlers {
    pub fn new(store: &Arc<dyn Store>, sandbox: Sandbox, premises: Premises) -> Self {
        Self {
            store: store.clone(),
            sandbox,
            runners: Runners::new(premises),
            shelf: Shelf::default(),
        }
    }

    /// The timeout starts here. Dropping the future stops the guest.
    pub fn run(&self, handler: &Handler, job: Job) -> impl Future<Output = Result<Value, Failure>> {
        self.sandbox.run(handler, job)
    }

    /// Loads a version's handler. `bundle` has the files of one that is not in the store yet.
    pub async fn prepare(
        &self,
        skill: &Arc<Skill>,
        bundle: Option<&Bundle>,
    ) -> Result<(), Failure> {
        let contents = self.contents(skill).await?;
        let Some(bundle) = bundle else { return self.load(skill, &contents).await.map(drop) };
        let Some((file, code)) = code(skill, &contents)? else { return Ok(()) };
        let bytes = bundle.files.get(file).filter(|bytes| Digest::of(bytes) == code.digest);
        let handler = bytes.ok_or_else(|| changed(skill))?;
        // This host may have a part in its cache, but others will need the store's.
        for (_, part) in parts::paths(file, handler) {
            path_of(skill, &contents, part)?;
        }
        let fetch = |digest| {
            let bytes = path_of(skill, &contents, digest).and_then(|path| {
                let bytes = bundle.files.get(path).filter(|bytes| Digest::of(bytes) == digest);
                bytes.cloned().ok_or_else(|| changed(skill))
            });
            std::future::ready(bytes)
        };
        self.sandbox.load(&code, fetch).await.map(drop)
    }

    /// Frees a version's handler, once the calls that run it have ended.
    pub fn unload(&self, skill: &Skill) {
        if let Some(contents) = skill.contents()
            && let Ok(Some((_, code))) = code(skill, &contents)
        {
            self.sandbox.unload(&code.digest);
        }
    }

    /// A folder's files are hashed at the first need.
    pub async fn contents(&self, skill: &Arc<Skill>) -> Result<Arc<Contents>, Failure> {
        match skill.contents() {
            Some(contents) => Ok(contents),
            None => on_disk(skill, Skill::hash).await,
        }
    }

    /// The handler of these contents, if the skill has one.
    pub async fn load(
        &self,
        skill: &Arc<Skill>,
        contents: &Contents,
    ) -> Result<Option<Arc<Handler>>, Failure> {
        let Some((_, code)) = code(skill, contents)? else { return Ok(None) };
        let fetch = |digest| async move {
            self.fetch(skill, path_of(skill, contents, digest)?, digest).await
        };
        self.sandbox.load(&code, fetch).await.map(Some)
    }

    /// One of the files that the version's digest covers.
    pub async fn read_file(&self, skill: &Arc<Skill>, path: &str) -> Result<Bytes, Failure> {
        let contents = self.contents(skill).await?;
        let digest = contents
            .files
            .get(path)
            .filter(|_| is_bundled(skill, path) || path == bundle::SKILL_MD);
        let digest = digest.ok_or_else(|| {
            let message = format!(
                "`{}` has no such file. Call it without `read_file` for the list.",
                skill.name()
            );
            Failure::new(ErrorKind::InvalidArguments, message)
        })?;
        self.fetch(skill, path, *digest).await
    }

    async fn fetch(
        &self,
        skill: &Arc<Skill>,
        path: &str,
        digest: Digest,
    ) -> Result<Bytes, Failure> {
        if skill.folder.is_none() {
            let blob = self.store.blob(&digest).await.map_err(Failure::store)?;
            return blob.filter(|bytes| Digest::of(bytes) == digest).ok_or_else(|| {
                unreadable(skill).with_detail(format!("the store's copy of {path} is damaged"))
            });
        }
        let path = path.to_owned();
        let read = on_disk(skill, move |skill| match skill.read_file(&path) {
            Ok(bytes) if Digest::of(&bytes) == digest => Ok(Some(bytes)),
            _ => skill.hash().map(|_| None),
        });
        read.await?.ok_or_else(|| changed(skill))
    }

    /// An instruction skill's result: its body and the list of its files, or one of those files.
    pub async fn instruct(
        &self,
        skill: &Arc<Skill>,
        arguments: &Value,
        raw_arguments: Option<&str>,
        limit: u64,
    ) -> Result<Value, Failure> {
        let too_large = |size: usize| {
            let message =
                format!("The text is larger than the skill's output limit of {}.", Size(limit));
            if size as u64 > limit {
                Err(Failure::new(ErrorKind::ResourceLimit, message))
            } else {
                Ok(())
            }
        };
        if let Some(path) = arguments[READ_FILE].as_str().filter(|path| !path.is_empty()) {
            let bytes = self.read_file(skill, path.trim_start_matches("./")).await?;
            too_large(bytes.len())?;
            let text = crate::yaml::decode(&bytes).map_err(|_| {
                Failure::new(ErrorKind::InvalidArguments, format!("`{path}` is not a text file."))
            })?;
            return Ok(json!({"file": path, "content": text}));
        }
        let files = self.files(skill).await?;
        let body = skill.instructions.as_ref().map(|it| {
            if !skill.runs_scripts() {
                return it.render(arguments, raw_arguments);
            }
            let body = it.render(&without_blanks(arguments), raw_arguments);
            match files.iter().any(|path| may_run(path)) {
                true => format!("{body}\n\n{}", how_to_run(skill.name())),
                false => body,
            }
        });
        too_large(body.as_ref().map_or(0, String::len))?;
        Ok(json!({"instructions": body, "files": files}))
    }

    /// The files that come with an instruction skill's SKILL.md.
    pub async fn files(&self, skill: &Arc<Skill>) -> Result<Vec<String>, Failure> {
        let contents = self.contents(skill).await?;
        Ok(contents.files.keys().filter(|path| is_bundled(skill, path)).cloned().collect())
    }
}

/// Whether this file of a version is there for the reader of its instructions.
fn is_bundled(skill: &Skill, path: &str) -> bool {
    skill.manifest.handler.is_none()
        && ![bundle::MANIFEST, bundle::SKILL_MD].contains(&path)
        && !is_fetched(path)
}

fn code<'s>(skill: &'s Skill, contents: &Contents) -> Result<Option<(&'s str, Code<'s>)>, Failure> {
    let Some(handler) = skill.manifest.handler_file() else { return Ok(None) };
    let digest = contents.files.get(&handler.file).copied();
    let digest = digest
        .ok_or_else(|| unreadable(skill).with_detail(format!("{} is missing", handler.file)))?;
    Ok(Some((
        &handler.file,
        Code {
            digest,
            name: skill.owner(),
            export: handler.export.as_deref(),
            tool: skill.is_tool().then(|| skill.name().as_str()),
        },
    )))
}

/// A handler names its parts by digest.
fn path_of<'c>(skill: &Skill, contents: &'c Contents, digest: Digest) -> Result<&'c str, Failure> {
    let found = contents.files.iter().find(|(_, it)| **it == digest).map(|(path, _)| path.as_str());
    found.ok_or_else(|| {
        let part = digest.hex();
        unreadable(skill).with_detail(format!("its part {part} is damaged; run `skillhost build`"))
    })
}

async fn on_disk<T: Send + 'static>(
    skill: &Arc<Skill>,
    work: impl FnOnce(&Skill) -> io::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let owned = skill.clone();
    let done = tokio::task::spawn_blocking(move || work(&owned)).await;
    done.unwrap_or_else(|error| Err(error.into())).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            unreadable(skill).with_detail(format!("{error}; run `skillhost build`"))
        }
        _ => unreadable(skill).with_detail(error.to_string()),
    })
}

fn unreadable(skill: &Skill) -> Failure {
    Failure::new(
        ErrorKind::InvalidHandler,
        format!("The files of `{}` cannot be loaded.", skill.name()),
    )
}

fn changed(skill: &Skill) -> Failure {
    let message = format!("The files of `{}` have just changed. Try again.", skill.name());
    Failure::new(ErrorKind::Unavailable, message)
}
