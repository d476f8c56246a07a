//! A WASI 0.3 command, which does what its argument `op` says.

use futures::future::{join, join_all};
use serde_json::{Value, json};
use wasip3::cli::{stderr, stdin, stdout};
use wasip3::clocks::{monotonic_clock, system_clock};
use wasip3::filesystem::preopens::get_directories;
use wasip3::filesystem::types::{Descriptor, DescriptorFlags, OpenFlags, PathFlags};
use wasip3::http::client;
use wasip3::http::types::{Fields, Request, Response, Scheme};
use wasip3::random::random::get_random_u64;
use wasip3::sockets::types::{IpAddressFamily, TcpSocket};
use wasip3::wit_bindgen::StreamReader;
use wasip3::{wit_future, wit_stream};

wasip3::cli::command::export!(Command);

struct Command;

impl wasip3::exports::cli::run::Guest for Command {
    async fn run() -> Result<(), ()> {
        let arguments = stdin::read_via_stream().0.collect().await;
        let result = answer(&serde_json::from_slice(&arguments).map_err(drop)?).await;
        let status = if result.is_ok() { Ok(()) } else { Err(()) };
        let output = result.unwrap_or_else(|message| json!({"error": message}));
        _ = pour(output.to_string().into(), 1, stdout::write_via_stream).await;
        status
    }
}

async fn answer(arguments: &Value) -> Result<Value, String> {
    let text = |key: &str| arguments[key].as_str().unwrap_or_default();
    let times = arguments["times"].as_u64().unwrap_or(1);
    let filler = || vec![b'x'; 1 << 20];
    Ok(match text("op") {
        // The benchmark's task.
        "" => json!({"count": text("text").chars().filter(|c| "aeiouAEIOU".contains(*c)).count()}),
        "echo" => arguments.clone(),
        "fail" => return Err(text("text").into()),
        "print" => pour(text("text").into(), 1, stderr::write_via_stream).await.is_ok().into(),
        "flood" => pour(filler(), times, stdout::write_via_stream).await.is_ok().into(),
        "spin" => loop {
            std::hint::spin_loop();
        },
        "sleep" => {
            join_all((0..times).map(|_| monotonic_clock::wait_for(3_600_000_000_000))).await;
            Value::Null
        }
        "allocate" => std::hint::black_box(vec![1_u8; (times << 20) as usize]).len().into(),
        "ambient" => {
            json!([system_clock::now().nanoseconds, monotonic_clock::now(), get_random_u64()])
        }
        "get" => {
            let paths = arguments["paths"].as_array().into_iter().flatten().flat_map(Value::as_str);
            let replies = join_all(paths.map(|path| get(text("authority"), path))).await;
            replies.into_iter().collect::<Result<_, _>>()?
        }
        "socket" => TcpSocket::create(IpAddressFamily::Ipv4).map_err(say).map(|_| Value::Null)?,
        "read" => {
            let file = open(text("path"), OpenFlags::empty(), DescriptorFlags::READ).await?;
            String::from_utf8_lossy(&file.read_via_stream(0).0.collect().await).into()
        }
        op @ ("write" | "append" | "fill") => {
            let file = open(text("path"), OpenFlags::CREATE, DescriptorFlags::WRITE).await?;
            let bytes = if op == "fill" { filler() } else { text("text").into() };
            let sink = |data| match op {
                "append" => file.append_via_stream(data),
                _ => file.write_via_stream(data, 0),
            };
            pour(bytes, times, sink).await.map_err(say)?.into()
        }
        "hoard" => {
            let opens =
                (0..times).map(|_| open(text("path"), OpenFlags::empty(), DescriptorFlags::READ));
            join_all(opens).await.into_iter().collect::<Result<Vec<_>, _>>()?.len().into()
        }
        "list" => {
            let folder = mount();
            let _unread = Vec::from_iter((1..times).map(|_| folder.read_directory()));
            let entries = folder.read_directory().0.collect().await;
            entries.iter().map(|entry| json!([entry.name, say(&entry.type_)])).collect()
        }
        "symlink" => mount().symlink_at("/".into(), text("path").into()).await.map_err(say)?.into(),
        op => panic!("no op is called {op:?}"),
    })
}

/// Writes `bytes` so many times into the stream that `sink` takes, and gives what that says.
async fn pour<F: IntoFuture>(
    bytes: Vec<u8>,
    times: u64,
    sink: impl FnOnce(StreamReader<u8>) -> F,
) -> F::Output {
    let (mut writer, reader) = wit_stream::new();
    let write = async move {
        for _ in 0..times {
            if !writer.write_all(bytes.clone()).await.is_empty() {
                break;
            }
        }
    };
    join(sink(reader).into_future(), write).await.0
}

async fn get(authority: &str, path: &str) -> Result<String, String> {
    let (request, _) = Request::new(Fields::new(), None, wit_future::new(|| Ok(None)).1, None);
    request.set_scheme(Some(&Scheme::Http)).map_err(say)?;
    request.set_authority(Some(authority)).map_err(say)?;
    request.set_path_with_query(Some(path)).map_err(say)?;
    let response = client::send(request).await.map_err(say)?;
    let (body, _) = Response::consume_body(response, wit_future::new(|| Ok(())).1);
    String::from_utf8(body.collect().await).map_err(say)
}

fn mount() -> Descriptor {
    get_directories().remove(0).0
}

async fn open(path: &str, how: OpenFlags, flags: DescriptorFlags) -> Result<Descriptor, String> {
    mount().open_at(PathFlags::empty(), path.into(), how, flags).await.map_err(say)
}

fn say(error: impl std::fmt::Debug) -> String {
    format!("{error:?}")
}
