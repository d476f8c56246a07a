//! A script as a handler: the shared runner, with the version's files mounted.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use super::scratch::Scratch;
use super::{Handlers, on_disk};
use crate::bundle::Digest;
use crate::call::{Blame, ErrorKind, Failure, Stop};
use crate::catalog::{Contents, Skill};
use crate::sandbox::{Code, Exited, Handler, Job, Process, ReadOnly};
use crate::scripts::{self, Assessment, Finished, Request, Runner, Survey};
use crate::text;

/// The files of the versions that ran scripts last stay in memory, up to either of these.
const MAX_SHELVED: usize = 256;
const MAX_SHELVED_BYTES: usize = 128 << 20;

/// One call's script, ready to run.
pub(crate) struct Script {
    runner: Arc<Handler>,
    request: Request,
    /// For the runner.
    orders: Value,
    folders: Vec<ReadOnly>,
}

/// A version's files, each checked against its digest.
struct Files {
    by_path: BTreeMap<String, Bytes>,
    own: ReadOnly,
    /// By the path of each archive.
    packages: BTreeMap<String, ReadOnly>,
    /// In memory: once as they are, and once as an archive.
    bytes: usize,
}

/// The newest first.
#[derive(Default)]
pub(super) struct Shelf(Mutex<VecDeque<(Digest, Slot)>>);

type Slot = Arc<OnceCell<Arc<Files>>>;

impl Handlers {
    /// Each script of a version, with what reading it shows.
    pub async fn assess(&self, skill: &Arc<Skill>) -> Result<Vec<(String, Assessment)>, Failure> {
        let files = self.read_all(skill, &*self.contents(skill).await?).await?;
        on_disk(skill, move |_| {
            let survey = Survey(&files);
            let assess = |path: &str| Some((path.to_owned(), survey.assess(path)?));
            Ok(survey.scripts().filter_map(assess).collect())
        })
        .await
    }

    /// The first call of a language may wait here while its runner is made.
    pub async fn script(
        &self,
        skill: &Arc<Skill>,
        contents: &Contents,
        arguments: &Value,
    ) -> Result<Script, Stop> {
        let folder = scripts::skill_folder(skill.name());
        let request = Request::read(arguments, &folder).map_err(Blame::Caller.of())?;
        let files = self.shelved(skill, contents).await.map_err(Blame::Version.of())?;
        let (read, path) = (files.clone(), request.script.clone());
        let found = on_disk(skill, move |_| Ok(runnable(&Survey(&read.by_path), &path))).await;
        // Another version may have the script, or be able to run it.
        let (runner, found) = found.and_then(|it| it).map_err(Blame::Refusal.of())?;

        let digest = self.runners.find(runner).await.map_err(Blame::Host.of())?;
        let code = Code { digest, name: Runner::HANDLER_NAME, export: None, tool: None };
        let handler = self.sandbox.load(&code, |digest| self.runners.read(runner, digest)).await;

        let packages = found.requirements.and_then(|it| files.packages.get(&it.archive()));
        let script = format!("{folder}/{}", request.script);
        let orders = json!({
            "argv": Vec::from_iter([&script].into_iter().chain(&request.arguments)),
            "cwd": scripts::WORKING_FOLDER,
            "skill": folder,
            "packages": packages.map(|_| scripts::PACKAGES_FOLDER),
            "causes": found.causes,
        });
        let folders = [&files.own].into_iter().chain(packages).cloned().collect();
        Ok(Script { runner: handler.map_err(Blame::Host.of())?, request, orders, folders })
    }

    /// Dropping the future stops the script, and removes its folders.
    pub async fn run_script(&self, script: Script, mut job: Job) -> Result<Value, Failure> {
        let Script { runner, request: Request { stdin, files, .. }, orders, folders } = script;
        let (parent, limit) = (self.runners.premises.cache.join("scratch"), job.limits.output);
        let scratch = Arc::new(blocking(move || Scratch::new(&parent, files)).await?);

        job.arguments = orders.to_string();
        job.keep = Some(Box::new((scratch.clone(), job.keep.take())));
        let process = Process { stdin: stdin.into(), folders, private: scratch.mounts().into() };
        let exited = self.sandbox.run_script(&runner, job, process).await;
        blocking(move || match exited {
            Ok(Exited { code: exit_code, stdout, stderr }) => {
                let files = scratch.made(limit)?;
                Ok(Ok(Finished { exit_code, stdout, stderr, files }.into_result(limit)))
            }
            Err(failure) => Ok(Err(failure)),
        })
        .await
        // The script has run, so this must not read as an invitation to run it again.
        .map_err(|failure| Failure { kind: ErrorKind::InvalidOutput, ..failure })?
    }

    async fn shelved(
        &self,
        skill: &Arc<Skill>,
        contents: &Contents,
    ) -> Result<Arc<Files>, Failure> {
        let read = || async {
            let by_path = self.read_all(skill, contents).await?;
            on_disk(skill, move |skill| Ok(Arc::new(Files::new(skill.name(), by_path)))).await
        };
        // The name is part of where the files are mounted.
        let key = Digest::of_parts([skill.name().as_bytes(), &contents.digest.0]);
        self.shelf.slot(key).get_or_try_init(read).await.cloned()
    }

    async fn read_all(
        &self,
        skill: &Arc<Skill>,
        contents: &Contents,
    ) -> Result<BTreeMap<String, Bytes>, Failure> {
        let mut files = BTreeMap::new();
        for (path, digest) in &contents.files {
            files.insert(path.clone(), self.fetch(skill, path, *digest).await?);
        }
        Ok(files)
    }
}

fn runnable(survey: &Survey<'_>, path: &str) -> Result<(Runner, Assessment), Failure> {
    let Some(found) = survey.assess(path) else {
        let same_name = survey.scripts().find(|it| it.ends_with(&format!("/{path}")));
        let advice = match same_name.or_else(|| text::nearest(path, survey.scripts())) {
            _ if path.contains(' ') => {
                "Give its path alone, and its arguments in `script_args`.".into()
            }
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None => "Call the skill without `run_script` for the list of its files.".to_owned(),
        };
        let message = format!("There is no script `{}`. {advice}", text::truncate(path, 100));
        return Err(Failure::new(ErrorKind::InvalidArguments, message));
    };
    match found.runner {
        Some(runner) => Ok((runner, found)),
        None => {
            let message = format!("The file cannot run: {}.", found.obstacles.join("; "));
            Err(Failure::new(ErrorKind::NotImplemented, message))
        }
    }
}

impl Files {
    fn new(name: &str, by_path: BTreeMap<String, Bytes>) -> Self {
        let (fetched, own): (Vec<_>, Vec<_>) =
            by_path.iter().partition(|(path, _)| scripts::is_fetched(path));
        let packages = fetched.into_iter().map(|(path, bytes)| {
            (path.clone(), ReadOnly::of_archive(scripts::PACKAGES_FOLDER.into(), bytes.clone()))
        });
        let (own, packages) =
            (ReadOnly::of_files(scripts::skill_folder(name), own), packages.collect());
        Self { bytes: 2 * by_path.values().map(Bytes::len).sum::<usize>(), by_path, own, packages }
    }
}

impl Shelf {
    fn slot(&self, key: Digest) -> Slot {
        let mut slots = self.0.lock();
        let known = slots.iter().position(|(it, _)| *it == key).and_then(|at| slots.remove(at));
        let slot = known.map(|(_, slot)| slot).unwrap_or_default();
        let mut bytes = 0;
        slots.truncate(MAX_SHELVED - 1);
        slots.retain(|(_, slot)| {
            bytes += slot.get().map_or(0, |files| files.bytes);
            bytes <= MAX_SHELVED_BYTES
        });
        slots.push_front((key, slot.clone()));
        slot
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    spawn_blocking(work).await.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
        Failure::new(ErrorKind::Unavailable, "The host cannot use the script's working folder.")
            .with_detail(error.to_string())
    })
}
