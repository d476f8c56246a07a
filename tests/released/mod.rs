//! What release 1 promised. These tests and their data change only to cover more of it.

mod api;
pub mod handlers;
mod mixed;
mod surface;

use std::process::Command;

use crate::harness::{Project, Ran};
use crate::http::Server;

/// Whose binary runs.
#[derive(Clone, Copy, Debug)]
pub enum Release {
    First,
    Today,
}

impl Release {
    pub fn command(self, project: &Project, args: &[&str]) -> Command {
        let today = project.command(args);
        let Self::First = self else { return today };
        let binary = std::env::var_os("SKILLHOST_RELEASE_1");
        let mut first = Command::new(binary.expect(".ci/released.sh sets SKILLHOST_RELEASE_1"));
        first.args(args).current_dir(project.root()).stdin(std::process::Stdio::null());
        first.envs(today.get_envs().filter_map(|(name, value)| Some((name, value?))));
        first
    }

    pub fn run(self, project: &Project, args: &[&str]) -> Ran {
        ran(self.command(project, args).output().unwrap())
    }

    #[track_caller]
    pub fn ok(self, project: &Project, args: &[&str]) -> Ran {
        let ran = self.run(project, args);
        assert_eq!(ran.code, 0, "{self:?} {args:?}: {ran:#?}");
        ran
    }

    pub fn serve(self, project: &Project) -> Server {
        Server::spawn(self.command(project, &["serve", "--json", "--listen", "127.0.0.1:0"]))
    }
}

fn ran(output: std::process::Output) -> Ran {
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
