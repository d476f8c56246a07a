//! Stands in for a runner of scripts. A script is a JSON list of the probe's steps, and each of its
//! arguments is one more.
//!
//! It prints the last step's value. A `fail` goes to stderr, and is the exit code 3. It has two
//! steps of its own: `stdin`, and `orders`, which gives what the host asked of it.

use std::{env, fs, io};

use serde_json::{Value, json};
use skillhost::skill::http;
use steps::{Step, Stop};

wit_bindgen::generate!({ path: "../../../wit", world: "skill" });

struct Runner;
export!(Runner);

impl Guest for Runner {
    fn name() -> String {
        "script-runner".to_owned()
    }

    fn run(orders: String) -> Result<String, Failure> {
        let orders: Value = serde_json::from_str(&orders).unwrap();
        let mut argv = orders["argv"].as_array().unwrap().iter().filter_map(Value::as_str);
        let script = fs::read_to_string(argv.next().unwrap()).unwrap();
        // Lines that are no JSON are there for the host to read.
        let mut steps: Vec<Value> =
            script.lines().find_map(|it| serde_json::from_str(it).ok()).unwrap();
        steps.extend(argv.map(|it| serde_json::from_str::<Value>(it).unwrap()));
        for step in steps.iter_mut().filter(|step| step["op"] == "orders") {
            *step = json!({"op": "echo", "value": orders});
        }
        env::set_current_dir(orders["cwd"].as_str().unwrap()).unwrap();
        match steps::run(&json!({"steps": steps}).to_string(), perform) {
            Ok(value) => print!("{value}"),
            Err(Stop::User(message)) => {
                eprint!("{message}");
                return Ok("3".to_owned());
            }
            Err(_) => return Err(Failure::Internal("the runner failed".to_owned())),
        }
        io::Write::flush(&mut io::stdout()).unwrap();
        Ok("0".to_owned())
    }
}

fn perform(step: &Step) -> Result<Value, Stop> {
    if step.text("op") == "stdin" {
        return Ok(io::read_to_string(io::stdin())?.into());
    }
    let (method, url) = (step.optional("method").unwrap_or("GET").into(), step.text("url").into());
    let request = http::Request { method, url, headers: step.headers(), body: Vec::new() };
    match http::send(&request) {
        Ok(reply) => Ok(steps::response(reply.status, reply.headers, &reply.body)),
        Err(http::Error { kind, message }) => Err(Stop::Refused { kind, message }),
    }
}
