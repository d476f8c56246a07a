//! A Postgres server of the test's own, on loopback. The library's store suite uses it too.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use rustix::process::{Pid, Signal, geteuid, kill_process};

pub const PASSWORD: &str = "correct-horse-battery";

/// Dropping it stops the server.
pub struct Postgres {
    pub port: u16,
    pub server: Option<Child>,
    pub folder: tempfile::TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let mut postgres = Self::initialise();
        postgres.resume();
        postgres
    }

    pub fn initialise() -> Self {
        let postgres =
            Self { port: free_port(), server: None, folder: tempfile::tempdir().unwrap() };
        hand_over(postgres.folder.path());
        postgres.write("password", PASSWORD);
        let arguments =
            "-D data -U admin --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync";
        let output = postgres.command("initdb").args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        postgres
    }

    /// A running standby of this server.
    #[allow(dead_code, reason = "the library's store suite has no use for it")]
    pub fn standby(&self) -> Self {
        let mut standby =
            Self { port: free_port(), server: None, folder: tempfile::tempdir().unwrap() };
        hand_over(standby.folder.path());
        let arguments = ["-D", "data", "-R", "-N", "-c", "fast", "-d", &self.url("postgres")];
        let output = standby.command("pg_basebackup").args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        standby.resume();
        standby
    }

    /// Starts the server, also after [`Self::crash`].
    pub fn resume(&mut self) {
        let log = self.folder.path().join("log");
        let mut command = self.command("postgres");
        command.args([
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-F",
            "-p",
            &self.port.to_string(),
        ]);
        let server = command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        let server = self.server.insert(server);
        let (start, said) = (Instant::now(), || fs::read_to_string(&log).unwrap());
        while !said().contains("ready to accept") {
            let is_starting =
                server.try_wait().unwrap().is_none() && start.elapsed().as_secs() < 120;
            assert!(is_starting, "{}", said());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Ends the server at once, with no goodbye and no checkpoint.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            kill_process(Pid::from_child(&server), Signal::QUIT).ok();
            server.wait().unwrap();
        }
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://admin:{PASSWORD}@127.0.0.1:{}/{database}", self.port)
    }

    /// What `psql` prints, with no headings.
    pub fn sql(&self, database: &str, sql: &str) -> String {
        let output =
            self.command("psql").args(["-XqtA", &self.url(database), "-c", sql]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Writes a file that only the server can read.
    pub fn write(&self, relative: &str, text: &str) {
        let path = self.folder.path().join(relative);
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
        hand_over(&path);
    }

    /// `program` is one of Postgres's, or an absolute path.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(programs().join(program));
        command.current_dir(&self.folder).env_clear().stdin(Stdio::null());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

/// Postgres refuses to run as root.
const NOBODY: u32 = 65534;

fn hand_over(path: &Path) {
    if geteuid().is_root() {
        std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

/// Debian keeps the server's programs off the PATH.
fn programs() -> PathBuf {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders =
        debian.map(|version| version.path().join("bin")).chain(env::split_paths(&path));
    folders.find(|folder| folder.join("initdb").exists()).expect("Postgres is not installed")
}

/// From below the range that the kernel hands out, so that it is still free after a restart.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| rand::random_range(20_000..32_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
