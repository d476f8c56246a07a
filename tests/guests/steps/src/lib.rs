//! What the probes do: whatever their arguments say.
//!
//! The arguments are `{"steps": [{"op": ..., ...}, ...]}`. The result is the last step's value,
//! or every step's with `"all": true`. Without `steps`, it is the arguments themselves. In a
//! step's strings, `<arg:NAME>` stands for an argument and `<env:NAME>` for a variable.
//!
//! A step that the host refuses has the value `{"error": kind, "message": ...}`; with
//! `"must": true` it fails the call with that message instead. `"times": N` repeats a step, and
//! `"if": NAME` skips it unless that argument is true.
//!
//! | op | fields | value |
//! |---|---|---|
//! | `echo` | `value` | `value`; without it, the arguments less `steps` |
//! | `raw` | `text` | ends the call with `text` as its output, JSON or not |
//! | `fail`, `internal` | `message` | ends the call with a user or an internal failure |
//! | `crash` | `message` | panics |
//! | `exit` | `code` | exits the process |
//! | `spin` | `ms`, for ever without it | null |
//! | `sleep` | `ms` | null |
//! | `allocate` | `mib` | `mib` |
//! | `recurse` | | never |
//! | `flood` | `bytes`, `text` (x), `to`: `result` (default), `stdout`, `stderr` | a string, or null |
//! | `print` | `text`, `to`: `stdout`, `stderr` (default) | null |
//! | `hoard` | `count`; `path` to hold open files, not pollables | the number held |
//! | `instance` | | how many times this step has run in this instance |
//! | `read` | `path` | the text |
//! | `write`, `append` | `path`, `text`, or `bytes` of filler | null |
//! | `list`, `remove`, `mkdir` | `path` | sorted names; null; null |
//! | `resize` | `path`, `bytes` | null |
//! | `symlink` | `path` within the first mount, `target` | null |
//! | `wait_for` | `path` | null, once the file exists |
//! | `count_file` | `path`, `ms` | reads a number, waits, writes and gives it plus one |
//! | `env` | `name` | its value or null; without `name`, all of them |
//! | `clock` | | `{"wall_ms", "monotonic_ns"}` |
//! | `random` | `bytes` (16) | hexadecimal text |
//! | `connect` | `address` | null, if a raw socket connects |
//! | `wasi_http` | `url`, `method` (GET), `headers` (object), `body` | `{"status", "headers", "body"}` |
//!
//! `probe.wasm` alone has these:
//!
//! | op | fields | value |
//! |---|---|---|
//! | `http` | as `wasi_http` | as `wasi_http` |
//! | `log` | `message`, `level` (info) | null |
//! | `progress` | `done`, `total`, `message` | null |
//! | `context` | | `{"call_id", "trace_id", "actor", "user", "conversation"}` |
//! | `state_get`, `state_delete` | `key`, `scope`: `skill` (default), `user` | text or null; null |
//! | `state_set` | `key`, `value`, `scope` | null |
//! | `state_swap` | `key`, `old`, `new`, `scope` | whether it swapped |
//! | `state_keys` | `prefix`, `after`, `scope` | the keys |
//! | `count_state` | `key`, `ms`, `scope` | as `count_file` |
//! | `call` | `skill`, `arguments`, `reason`, `expected_schema`, `max_depth`, `idempotency_key` | its result |

mod wasi_http;

use std::hint::black_box;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, io, thread};

use serde_json::{Map, Value, json};

/// Why a step has no value.
pub enum Stop {
    Refused { kind: String, message: String },
    Raw(String),
    User(String),
    Internal(String),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Stop::Refused { kind: format!("{:?}", error.kind()), message: error.to_string() }
    }
}

pub struct Step(pub Value);

impl Step {
    pub fn optional(&self, field: &str) -> Option<&str> {
        self.0[field].as_str()
    }

    pub fn text(&self, field: &str) -> &str {
        self.optional(field).unwrap_or_default()
    }

    pub fn number(&self, field: &str) -> Option<u64> {
        self.0[field].as_u64()
    }

    pub fn headers(&self) -> Vec<(String, String)> {
        let headers = self.0["headers"].as_object().into_iter().flatten();
        headers.map(|(name, value)| (name.clone(), plain(value))).collect()
    }

    /// The text in `field`, or `bytes` of filler.
    pub fn content(&self, field: &str) -> Vec<u8> {
        self.number("bytes").map_or_else(|| self.text(field).into(), |n| vec![b'x'; n as usize])
    }

    pub fn sleep(&self) {
        thread::sleep(Duration::from_millis(self.number("ms").unwrap_or(0)));
    }
}

/// Runs the steps, leaving unknown ones to `other`. Never gives `Stop::Refused` or `Stop::Raw`.
pub fn run(arguments: &str, other: fn(&Step) -> Result<Value, Stop>) -> Result<String, Stop> {
    let mut arguments: Map<String, Value> =
        serde_json::from_str(arguments).map_err(|error| Stop::Internal(error.to_string()))?;
    let Some(Value::Array(steps)) = arguments.remove("steps") else {
        return Ok(Value::Object(arguments).to_string());
    };
    let is_true = |name: &str| arguments.get(name) == Some(&Value::Bool(true));
    let mut values = Vec::new();
    for mut step in steps {
        substitute(&mut step, &arguments);
        let step = Step(step);
        if step.optional("if").is_some_and(|name| !is_true(name)) {
            continue;
        }
        let mut value = Value::Null;
        for _ in 0..step.number("times").unwrap_or(1) {
            value = match perform(&step, &arguments, other) {
                Ok(value) => value,
                Err(Stop::Refused { kind, message }) if step.0["must"] == true => {
                    return Err(Stop::User(format!("{kind}: {message}")));
                }
                Err(Stop::Refused { kind, message }) => json!({"error": kind, "message": message}),
                Err(Stop::Raw(text)) => return Ok(text),
                Err(stop) => return Err(stop),
            };
        }
        values.push(value);
    }
    let result = if is_true("all") { values.into() } else { values.pop().unwrap_or_default() };
    Ok(result.to_string())
}

pub fn response(status: u16, headers: Vec<(String, String)>, body: &[u8]) -> Value {
    let headers: Map<_, _> = headers.into_iter().map(|(k, v)| (k, v.into())).collect();
    json!({"status": status, "headers": headers, "body": String::from_utf8_lossy(body)})
}

fn perform(
    step: &Step,
    arguments: &Map<String, Value>,
    other: fn(&Step) -> Result<Value, Stop>,
) -> Result<Value, Stop> {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let path = step.text("path");
    Ok(match step.text("op") {
        "echo" => step.0.get("value").cloned().unwrap_or_else(|| arguments.clone().into()),
        "raw" => return Err(Stop::Raw(step.text("text").into())),
        "fail" => return Err(Stop::User(step.text("message").into())),
        "internal" => return Err(Stop::Internal(step.text("message").into())),
        "crash" => panic!("{}", step.optional("message").unwrap_or("the probe crashed")),
        "exit" => std::process::exit(step.number("code").unwrap_or(0) as i32),
        "spin" => {
            spin(step.number("ms"));
            Value::Null
        }
        "sleep" => {
            step.sleep();
            Value::Null
        }
        "allocate" => {
            let mib = step.number("mib").unwrap_or(1);
            (0..mib).for_each(|_| _ = black_box(vec![1u8; 1 << 20].leak()));
            mib.into()
        }
        "recurse" => recurse(0).into(),
        "flood" => flood(step)?,
        "print" => stream(step).write_all(step.text("text").as_bytes())?.into(),
        "hoard" => {
            let count = step.number("count").unwrap_or(u64::MAX);
            for _ in 0..count {
                match path {
                    "" => std::mem::forget(wasip2::clocks::monotonic_clock::subscribe_duration(1)),
                    path => std::mem::forget(fs::File::open(path)?),
                }
            }
            count.into()
        }
        "instance" => (RUNS.fetch_add(1, Ordering::Relaxed) + 1).into(),
        "read" => fs::read_to_string(path)?.into(),
        "write" => fs::write(path, step.content("text"))?.into(),
        "append" => {
            let mut file = fs::File::options().create(true).append(true).open(path)?;
            file.write_all(&step.content("text"))?.into()
        }
        "list" => {
            let mut names = std::collections::BTreeSet::new();
            for entry in fs::read_dir(path)? {
                names.insert(entry?.file_name().to_string_lossy().into_owned());
            }
            names.into_iter().collect()
        }
        "remove" => fs::remove_file(path)?.into(),
        "mkdir" => fs::create_dir(path)?.into(),
        "resize" => fs::File::create(path)?.set_len(step.number("bytes").unwrap_or(0))?.into(),
        "symlink" => {
            let (mount, _) = &wasip2::filesystem::preopens::get_directories()[0];
            let made = mount.symlink_at(step.text("target"), path);
            made.map_err(|code| io::Error::other(code.name()))?.into()
        }
        "wait_for" => {
            while !fs::exists(path)? {
                thread::sleep(Duration::from_millis(5));
            }
            Value::Null
        }
        "count_file" => {
            let count = fs::read_to_string(path).unwrap_or_default().trim().parse().unwrap_or(0u64);
            step.sleep();
            fs::write(path, (count + 1).to_string())?;
            (count + 1).into()
        }
        "env" => match step.optional("name") {
            Some(name) => env::var(name).ok().into(),
            None => env::vars().collect(),
        },
        "clock" => {
            let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let monotonic = wasip2::clocks::monotonic_clock::now();
            json!({"wall_ms": wall.as_millis() as u64, "monotonic_ns": monotonic})
        }
        "random" => {
            let bytes =
                wasip2::random::random::get_random_bytes(step.number("bytes").unwrap_or(16));
            bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
        }
        "connect" => std::net::TcpStream::connect(step.text("address")).map(drop)?.into(),
        "wasi_http" => wasi_http::send(step)?,
        _ => other(step)?,
    })
}

fn substitute(value: &mut Value, arguments: &Map<String, Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| substitute(item, arguments)),
        Value::Object(fields) => fields.values_mut().for_each(|item| substitute(item, arguments)),
        Value::String(text) if text.contains('<') => {
            for (name, variable) in env::vars() {
                *text = text.replace(&format!("<env:{name}>"), &variable);
            }
            for (name, argument) in arguments {
                let marker = format!("<arg:{name}>");
                if *text == marker {
                    return *value = argument.clone();
                }
                *text = text.replace(&marker, &plain(argument));
            }
        }
        _ => {}
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn spin(ms: Option<u64>) {
    let start = Instant::now();
    while ms.is_none_or(|ms| start.elapsed() < Duration::from_millis(ms)) {
        (0..100_000).for_each(|n| _ = black_box(n));
    }
}

/// Takes no stack in linear memory, so it is the native stack that runs out.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { recurse(depth + 1).rotate_left(7) ^ depth }
}

fn flood(step: &Step) -> io::Result<Value> {
    let unit = step.optional("text").unwrap_or("x");
    let bytes = step.number("bytes").unwrap_or(u64::MAX);
    if step.optional("to").is_none_or(|to| to == "result") {
        return Ok(unit.repeat(bytes as usize / unit.len()).into());
    }
    let block = unit.repeat(1024);
    for _ in 0..bytes.div_ceil(block.len() as u64) {
        stream(step).write_all(block.as_bytes())?;
    }
    Ok(Value::Null)
}

fn stream(step: &Step) -> Box<dyn Write> {
    if step.text("to") == "stdout" { Box::new(io::stdout()) } else { Box::new(io::stderr()) }
}
