//! Compiling in another process, which the `skillhost` command starts from its own file.
//!
//! Half a megabyte of wasm can make the compiler ask for more memory than a machine has. A thread
//! can be neither limited nor stopped, and takes its process with it when memory runs out.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, Stdio};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use super::engine::Concurrency;
use super::translate::{self, Task};
use super::{LOAD_TIMEOUT, engine, invalid_handler, schedule, too_slow, unavailable};
use crate::call::{ErrorKind, Failure};

/// The program's name, when it is started to compile.
const NAME: &str = "skillhost-compiler";
const GIVE_WAY: &str = "--give-way";
const CONCURRENT: &str = "--concurrent";
/// Several times what the largest interpreters need.
const MAX_MEMORY: u64 = 4 << 30;
/// The exit status after which stdout holds a failure's message and detail, and no machine code.
const REFUSED: u8 = 2;

pub(super) struct Compiler(Child);

impl Compiler {
    pub fn start(gives_way: bool, concurrency: Concurrency) -> io::Result<Self> {
        // If whoever started the host had it ignore this signal, the exit status would be lost.
        drop(signal(SignalKind::child())?);
        // Unlike its path, this still leads to the running release after an upgrade.
        let is_linux = cfg!(target_os = "linux");
        let program = if is_linux { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        command.arg0(NAME).args(gives_way.then_some(GIVE_WAY));
        command.args((concurrency == Concurrency::On).then_some(CONCURRENT));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // Ctrl-C is for the host, which may want to finish its calls first.
        command.process_group(0).kill_on_drop(true).spawn().map(Self)
    }

    pub async fn compile(mut self, task: Task, wasm: &[u8]) -> Result<Vec<u8>, Failure> {
        let mut stdin = self.0.stdin.take().expect("it is piped");
        let exchange = async {
            stdin.write_u8(task as u8).await?;
            stdin.write_u64_le(wasm.len() as u64).await?;
            stdin.write_all(wasm).await?;
            self.0.wait_with_output().await
        };
        let output = tokio::time::timeout(LOAD_TIMEOUT, exchange).await.map_err(|_| too_slow())?;
        let output = output.map_err(unavailable)?;
        match (output.status.code(), output.status.signal()) {
            (Some(0), _) => Ok(output.stdout),
            (Some(code), _) if code == i32::from(REFUSED) => {
                let (message, detail): (String, _) =
                    serde_json::from_slice(&output.stdout).map_err(unavailable)?;
                Err(Failure { detail, ..Failure::new(ErrorKind::InvalidHandler, message) })
            }
            (_, Some(number)) if number == Signal::ABORT.as_raw() => {
                Err(invalid_handler("compiling it takes too much memory"))
            }
            // Such as being killed, which says nothing about the handler.
            _ => Err(unavailable(format!("the compiler ended with {}", output.status))),
        }
    }
}

/// Does a [`Compiler`]'s work, if this process is one.
pub(crate) fn act_as_compiler() -> Option<ExitCode> {
    let mut args = std::env::args_os();
    args.next().filter(|name| name == NAME)?;
    let flags = Vec::from_iter(args);
    let has = |flag| flags.iter().any(|it| it == flag);
    if has(GIVE_WAY) {
        schedule::give_way();
    }
    let concurrency = if has(CONCURRENT) { Concurrency::On } else { Concurrency::Off };
    Some(serve(concurrency).unwrap_or(ExitCode::FAILURE))
}

fn serve(concurrency: Concurrency) -> wasmtime::Result<ExitCode> {
    let data = getrlimit(Resource::Data);
    let current = Some(data.current.unwrap_or(u64::MAX).min(MAX_MEMORY));
    _ = setrlimit(Resource::Data, Rlimit { current, ..data });
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    // If the machine runs out sooner, Linux is to kill this and not the host.
    _ = std::fs::write("/proc/self/oom_score_adj", "1000");

    let mut header = [0; 9];
    io::stdin().read_exact(&mut header)?;
    let [task, length @ ..] = header;
    let task = postcard::from_bytes(&[task])?;
    let mut wasm = vec![0; u64::from_le_bytes(length).try_into()?];
    io::stdin().read_exact(&mut wasm)?;
    // The host keeps stdin open for as long as it waits, and cannot once it is killed.
    std::thread::spawn(|| {
        _ = io::stdin().read(&mut [0]);
        std::process::exit(1);
    });

    let engine = engine::on_demand(concurrency)?;
    let (status, output) = match translate::compile(&engine, task, &wasm) {
        Ok(code) => (ExitCode::SUCCESS, code),
        Err(failure) => (REFUSED.into(), serde_json::to_vec(&(failure.message, failure.detail))?),
    };
    io::stdout().write_all(&output)?;
    io::stdout().flush()?;
    Ok(status)
}
