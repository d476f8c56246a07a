//! Running a toolchain's program.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::process::Stdio;

use anyhow::{Result, anyhow, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{Child, Command};

use super::Job;

pub(super) struct Tool<'a> {
    command: Command,
    /// What to do if the program is missing.
    remedy: &'static str,
    show: &'a dyn Fn(&str),
}

impl<'a> Tool<'a> {
    pub fn new(job: &Job<'a>, program: impl AsRef<OsStr>, remedy: &'static str) -> Self {
        let mut command = Command::new(program);
        command.current_dir(&job.folder).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, remedy, show: job.show }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Shows all that the program prints.
    pub async fn run(self) -> Result<()> {
        let show = self.show;
        self.stream(show).await
    }

    /// Shows the program's stderr, and returns its stdout.
    pub async fn output(self) -> Result<String> {
        let mut lines = Vec::new();
        self.stream(|line| lines.push(line.to_owned())).await?;
        Ok(lines.join("\n"))
    }

    /// Shows nothing. Returns the stdout of a program that succeeds.
    pub async fn probe(mut self) -> Result<Option<String>> {
        let output = self.spawn()?.wait_with_output().await?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
    }

    async fn stream(mut self, on_stdout: impl FnMut(&str)) -> Result<()> {
        let mut child = self.spawn()?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        tokio::try_join!(each_line(stdout, on_stdout), each_line(stderr, self.show))?;
        ensure!(child.wait().await?.success(), "`{}` failed, as shown above", self.program());
        Ok(())
    }

    fn spawn(&mut self) -> Result<Child> {
        self.command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                anyhow!("`{}` is not on the PATH. {}", self.program(), self.remedy)
            }
            _ => anyhow!("cannot run `{}`: {error}", self.program()),
        })
    }

    fn program(&self) -> impl std::fmt::Display {
        self.command.as_std().get_program().display()
    }
}

async fn each_line(
    pipe: Option<impl AsyncRead + Unpin>,
    mut visit: impl FnMut(&str),
) -> Result<()> {
    let mut lines = BufReader::new(pipe.expect("the stream is piped")).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        visit(String::from_utf8_lossy(&line).trim_end());
    }
    Ok(())
}
