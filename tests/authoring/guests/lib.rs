use std::hash::{BuildHasher, RandomState};
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use skillhost_sdk::{Block, Context, Failure, Level, Result};

skillhost_sdk::export!("guest" => run, "negate" => negate, "draw" => draw);

fn draw(_: &Context, params: Value) -> Result<Vec<Block>> {
    let text = params["text"].as_str().unwrap_or_default();
    Ok(vec![
        Block::text(text),
        Block::image(b"\x89PNG", "image/png"),
        Block::audio(b"\xff\xfb\0", "audio/mpeg"),
        Block::file(text, b"\0\xff", "application/zip"),
    ])
}

fn negate(_: &Context, params: Value) -> Result<Option<i64>> {
    Ok(params["n"].as_i64().map(|n| -n))
}

fn run(context: &Context, params: Value) -> Result<Value> {
    let text = params["text"].as_str().unwrap_or_default();
    Ok(match params["op"].as_str().unwrap_or_default() {
        "echo" => json!({
            "text": text, "number": params["nested"]["list"][1], "flag": params["flag"],
        }),
        "cut" => json!(String::from_utf8_lossy(&text.as_bytes()[..3])),
        "fail" => return Err(Failure::user(text)),
        "crash" => panic!("{text}"),
        "spin" => loop {
            std::hint::spin_loop();
        },
        "allocate" => json!(std::hint::black_box(vec![1_u8; 20 << 20]).len()),
        "print" => {
            println!("{text}");
            Value::Null
        }
        "env" => json!(std::env::var(text).ok()),
        "read" => json!(std::fs::read_to_string(text)?),
        "random" => json!(RandomState::new().hash_one(0)),
        "now" => json!(UNIX_EPOCH.elapsed()?.as_secs()),
        "context" => json!([context.actor(), context.user(), context.conversation()]),
        "report" => {
            context.log(Level::Warn, text);
            context.progress(1.0, Some(2.0), Some(text));
            json!([context.call_id(), context.trace_id()])
        }
        "http" => {
            let request = context.http().post(text).query("q", "é &").header("X-Ask", "1");
            match request.json(&json!({"a": 1})).send() {
                Ok(reply) => json!([reply.status, reply.header("x-tell"), reply.json::<Value>()?]),
                Err(error) => json!({"caught": error.kind}),
            }
        }
        "bytes" => json!(context.http().post(text).body(*b"\0\xff\n\x80").send()?.body),
        "same" => params["n"].clone(),
        "relay" => {
            context.state().set("n", &params["n"])?;
            let body = json!({"n": context.state().get::<u64>("n")?});
            let reply: Value = context.http().post(text).json(&body).send()?.json()?;
            context.skill("calculator").call(&reply)?
        }
        "state" => {
            let state = context.state();
            state.set("a/new", &json!({"n": 1}))?;
            state.delete("a/old")?;
            state.update("count", |n: Option<u8>| n.unwrap_or(0) + 1)?;
            json!([state.get::<Value>("a/new")?, state.get::<Value>("a/old")?, state.keys("a/")?])
        }
        "user_state" => {
            match context.user_state().update("n", |n: Option<u8>| n.unwrap_or(0) + 1) {
                Ok(count) => json!(count),
                Err(error) => json!({"caught": error.kind}),
            }
        }
        "call" => context
            .skill("calculator")
            .reason("to test")
            .expected_schema(json!({"required": ["value"]}))
            .max_depth(1)
            .idempotency_key(text)
            .call(&json!({"expression": text}))?,
        other => panic!("no op {other}"),
    })
}
