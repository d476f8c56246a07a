//! A linked handler, and the shapes in which it can be called.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, Instance, InstancePre};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p2::bindings::CommandIndices;

use super::ambient::Isolated;
use super::console::Console;
use super::engine::Runtime;
use super::files::Private;
use super::function::{Function, Functions};
use super::guest::Guest;
use super::join::Form;
use super::process::{Exited, Process};
use super::program::Program;
use super::{Code, Job, Run, fault, invalid_handler, schedule, world};
use crate::call::{ErrorKind, Failure};
use crate::manifest::Limits;
use crate::text::truncate;

/// Starting an instance and reading a constant takes milliseconds.
const NAME_TIMEOUT: Duration = Duration::from_secs(10);
/// Writing the changes for this many calls takes about as long as making an image of them.
const CALLS_FOR_AN_IMAGE: u32 = 500;

pub(crate) struct Handler {
    linked: Arc<Linked>,
    /// What `name()` returns. Only the `skill` world has one.
    name: Option<String>,
}

struct Linked {
    runtime: Arc<Runtime>,
    program: Program,
    pre: Arc<InstancePre<Guest>>,
    shape: Shape,
    /// Calls that made their own instance.
    unprepared: AtomicU32,
}

enum Shape {
    Skill {
        name: ComponentExportIndex,
        run: ComponentExportIndex,
    },
    Command(Command),
    Function(Function),
    /// Each tool is the function of its name.
    Functions(Functions),
}

enum Command {
    P2(CommandIndices),
    P3(wasmtime_wasi::p3::bindings::CommandIndices),
}

type SkillRun<'a> = wasmtime::component::TypedFunc<(&'a str,), (Result<String, world::Failure>,)>;

impl Handler {
    pub(super) async fn new(
        runtime: Arc<Runtime>,
        program: Program,
        export: Option<&str>,
    ) -> Result<Self, Failure> {
        let pre = program.link(&runtime.linker);
        let pre = Arc::new(pre.map_err(|error| missing_imports(&program.component, &error))?);
        let shape = Shape::of(&pre, export)?;
        let linked =
            Arc::new(Linked { runtime, program, pre, shape, unprepared: AtomicU32::new(0) });
        Ok(Self { name: linked.clone().name().await?, linked })
    }

    pub(super) fn check(&self, code: &Code<'_>) -> Result<(), Failure> {
        if let Shape::Functions(functions) = &self.linked.shape {
            let tool = code.tool.ok_or_else(|| {
                invalid_handler(format!(
                    "it is neither in the `skill` world nor a WASI command; set `handler.export` to \
                     one of its functions ({functions})"
                ))
            })?;
            functions.for_tool(tool).map_err(invalid_handler)?;
        }
        let expected = code.name;
        match &self.name {
            Some(name) if name != expected => Err(invalid_handler(format!(
                "it was built for the skill {name:?}, but the manifest says {expected:?}"
            ))),
            _ => Ok(()),
        }
    }

    /// Whether to give it an image of its own now. If that fails, this says so again later.
    pub(super) fn has_earned_an_image(&self) -> bool {
        let unprepared = &self.linked.unprepared;
        unprepared.load(Relaxed) >= CALLS_FOR_AN_IMAGE
            && unprepared.swap(0, Relaxed) >= CALLS_FOR_AN_IMAGE
    }

    /// Its share of the machine code and data in memory.
    pub(super) fn bytes(&self) -> usize {
        self.linked.program.bytes()
    }

    pub(super) async fn run(&self, mut job: Job) -> Run {
        let (linked, limits) = (self.linked.clone(), job.limits);
        let mut arguments = std::mem::take(&mut job.arguments);
        let is_command = matches!(linked.shape, Shape::Command(_));
        let console = Console::open(job.services.clone(), is_command.then_some(limits.output));
        let mut guest = Guest::new(job, console.share());
        guest.files.archives = Some(linked.program.archives.clone());
        if is_command {
            guest.stdin = std::mem::take(&mut arguments).into();
        }
        let store = guest.into_store(&linked.runtime.engine)?;
        let call = Box::pin(async move { linked.call(store, &arguments).await });
        let run = schedule::run(&self.linked.runtime.ticker, limits.timeout, call).await;
        run.unwrap_or_else(|| Err(fault::timeout(limits.timeout)))
            .map_err(|failure| console.explain(failure))
    }

    pub(super) async fn run_script(
        &self,
        mut job: Job,
        process: Process,
    ) -> Result<Exited, Failure> {
        let (linked, limits) = (self.linked.clone(), job.limits);
        let (orders, private) = (std::mem::take(&mut job.arguments), Private::beside(&job.mounts));
        // Of two at one path the last counts, which is the operator's.
        job.mounts.splice(..0, process.private);
        let console = Console::open(job.services.clone(), None);
        console.capture(limits.output);
        let mut guest = Guest::new(job, console.share());
        let folders = process.folders.into_iter().map(|folder| folder.0);
        guest.files.archives =
            Some(linked.program.archives.iter().cloned().chain(folders).collect());
        (guest.files.private, guest.stdin) = (Some(private), process.stdin);
        let store = guest.into_store(&linked.runtime.engine)?;
        let call = Box::pin(async move { linked.call(store, &orders).await });
        let run = schedule::run(&self.linked.runtime.ticker, limits.timeout, call).await;
        let code = run.unwrap_or_else(|| Err(fault::timeout(limits.timeout)));
        let code = code.map_err(|failure| console.explain(failure))?.as_u64();
        let code = code.ok_or_else(|| invalid_handler("the runner gave no exit code"))? as u8;
        let [stdout, stderr] = console.take_captured();
        Ok(Exited { code, stdout, stderr })
    }
}

impl Linked {
    async fn call(&self, mut store: Store<Guest>, arguments: &str) -> Run {
        let spares = Some(&self.runtime.spares)
            .filter(|_| self.program.can_start_early && self.runtime.settings.pooling);
        let instance = match spares.and_then(|spares| spares.take(&self.pre, &mut store)) {
            Some(spare) => spare,
            None => {
                if self.program.form == Form::Written {
                    self.unprepared.fetch_add(1, Relaxed);
                }
                self.instantiate(&mut store).await?
            }
        };
        let called = match &self.shape {
            Shape::Skill { run, .. } if store.data().files.private.is_some() => {
                call_runner(&mut store, instance, run, arguments).await
            }
            Shape::Skill { run, .. } => call_skill(&mut store, instance, run, arguments).await,
            Shape::Command(command) => call_command(&mut store, instance, command).await,
            Shape::Function(function) => function.call(&mut store, instance, arguments).await,
            Shape::Functions(functions) => {
                let function =
                    functions.for_tool(&store.data().tool.name).map_err(invalid_handler)?;
                function.call(&mut store, instance, arguments).await
            }
        };
        let run = called.unwrap_or_else(|error| Err(fault::of_guest(&error, &store.data().limits)));
        if let Some(spares) = spares {
            spares.replace(&self.pre, store);
        }
        run
    }

    async fn instantiate(&self, store: &mut Store<Guest>) -> Result<Instance, Failure> {
        let instance = self.pre.instantiate_async(&mut *store).await;
        instance.map_err(|error| fault::of_start(&error, &store.data().limits))
    }

    /// Asks an instance that has no permissions.
    async fn name(self: Arc<Self>) -> Result<Option<String>, Failure> {
        let Shape::Skill { name, run } = self.shape else { return Ok(None) };
        let runtime = self.runtime.clone();
        let limits = Limits { memory: runtime.settings.max_memory, ..Limits::default() };
        let job = Job::isolated(Isolated::default(), limits);
        let console = Console::open(job.services.clone(), None);
        let guest = Guest::new(job, console.share());
        let mut store = guest.into_store(&runtime.engine)?;
        let ask = Box::pin(async move {
            let instance = self.instantiate(&mut store).await?;
            let mistyped = |error| {
                invalid_handler("its `name` and `run` are not those of the `skill` world")
                    .with_detail(format!("{error:#}"))
            };
            let _: SkillRun<'_> = instance.get_typed_func(&mut store, run).map_err(mistyped)?;
            let name = instance.get_typed_func::<(), (String,)>(&mut store, name);
            let name = name.map_err(mistyped)?.call_async(&mut store, ()).await;
            name.map_err(|error| fault::of_guest(&error, &limits))
        });
        match schedule::run(&runtime.ticker, NAME_TIMEOUT, ask).await {
            Some(Ok((name,))) => Ok(Some(truncate(&name, 100).to_owned())),
            Some(Err(failure)) => Err(match failure.kind {
                ErrorKind::Crashed | ErrorKind::ResourceLimit => {
                    let Failure { message, detail, .. } = console.explain(failure);
                    invalid_handler("it failed when asked for its name")
                        .with_detail(detail.unwrap_or(message))
                }
                _ => failure,
            }),
            None => Err(fault::timeout(NAME_TIMEOUT).with_detail("`name()` did not return")),
        }
    }
}

impl Shape {
    fn of(pre: &InstancePre<Guest>, export: Option<&str>) -> Result<Self, Failure> {
        let component = pre.component();
        if let Some(export) = export {
            return Functions::of(component)
                .find(export)
                .cloned()
                .map(Self::Function)
                .map_err(invalid_handler);
        }
        let index = |name| component.get_export_index(None, name);
        if let Some((name, run)) = index("name").zip(index("run")) {
            return Ok(Self::Skill { name, run });
        }
        let p3 = |_| wasmtime_wasi::p3::bindings::CommandIndices::new(pre).map(Command::P3);
        Ok(match CommandIndices::new(pre).map(Command::P2).or_else(p3) {
            Ok(command) => Self::Command(command),
            Err(_) => Self::Functions(Functions::of(component)),
        })
    }
}

async fn call_skill(
    store: &mut Store<Guest>,
    instance: Instance,
    run: &ComponentExportIndex,
    arguments: &str,
) -> wasmtime::Result<Run> {
    let run: SkillRun<'_> = instance.get_typed_func(&mut *store, run)?;
    Ok(match run.call_async(&mut *store, (arguments,)).await?.0 {
        Ok(json) => parse(json.as_bytes(), &store.data().limits),
        Err(world::Failure::User(message)) => Err(fault::skill_error(&message)),
        Err(world::Failure::Internal(detail)) => Err(fault::crashed(&detail)),
    })
}

/// A runner gives its script's exit code, or exits with it.
async fn call_runner(
    store: &mut Store<Guest>,
    instance: Instance,
    run: &ComponentExportIndex,
    orders: &str,
) -> wasmtime::Result<Run> {
    let called = call_skill(store, instance, run, orders).await;
    called.or_else(|error| Ok(Ok(error.downcast::<I32Exit>()?.0.into())))
}

async fn call_command(
    store: &mut Store<Guest>,
    instance: Instance,
    command: &Command,
) -> wasmtime::Result<Run> {
    let status = match command {
        Command::P2(command) => {
            command.load(&mut *store, &instance)?.wasi_cli_run().call_run(&mut *store).await
        }
        // Boxed, to keep it out of every other call's future.
        Command::P3(command) => Box::pin(super::p3::run(store, instance, command)).await,
    };
    if store.data().console.has_overflowed() {
        return Err(fault::Exceeded::Output.into());
    }
    let succeeded = match status {
        Ok(status) => status.is_ok(),
        Err(error) => error.downcast::<I32Exit>()?.0 == 0,
    };
    let guest = store.data();
    let stdout = guest.console.take_result();
    let output = parse(&stdout, &guest.limits);
    if succeeded {
        return Ok(output);
    }
    Ok(Err(match output.as_ref().ok().and_then(|output| output["error"].as_str()) {
        Some(message) => fault::skill_error(message),
        None => {
            let stdout = String::from_utf8_lossy(&stdout);
            fault::crashed(format!("the command exited with a failure\n{stdout}").trim_end())
        }
    }))
}

fn parse(json: &[u8], limits: &Limits) -> Result<Value, Failure> {
    if json.len() as u64 > limits.output {
        return Err(fault::Exceeded::Output.failure(limits));
    }
    crate::json::read_result(json, |error| {
        // The text is not quoted: unparsed, its sensitive fields could not be masked.
        Failure::new(ErrorKind::InvalidOutput, "The skill's result is not JSON.")
            .with_detail(format!("{error}, in {} bytes of output", json.len()))
    })
}

/// Names every import from a package that the host lacks, where the linker names only the first.
fn missing_imports(component: &Component, error: &wasmtime::Error) -> Failure {
    const WASI: [&str; 8] =
        ["cli", "clocks", "config", "filesystem", "http", "io", "random", "sockets"];
    let is_offered = |name: &str| match name.split_once('/') {
        Some(("skillhost:skill", interface)) => interface.contains("@1."),
        Some((package, interface)) => {
            package.strip_prefix("wasi:").is_some_and(|package| WASI.contains(&package))
                && (interface.contains("@0.2.")
                    || interface.contains("@0.3.") && !interface.contains("-rc"))
        }
        None => false,
    };
    let (engine, ty) = (component.engine(), component.component_type());
    let is_type = |item: &ComponentItem| matches!(item, ComponentItem::Type(_));
    let missing = ty.imports(engine).filter(|(name, import)| match &import.ty {
        ComponentItem::ComponentInstance(instance) => {
            !is_offered(name) && !instance.exports(engine).all(|(_, item)| is_type(&item.ty))
        }
        ComponentItem::Module(_) => false,
        item => !is_type(item),
    });
    let missing: Vec<_> = missing.map(|(name, _)| format!("`{name}`")).collect();
    let reason = match missing.is_empty() {
        true => format!("{error:#}"),
        false => format!("it imports {}, which this host does not offer", missing.join(", ")),
    };
    invalid_handler(truncate(&reason, 1000)).with_detail(format!("{error:#}"))
}
