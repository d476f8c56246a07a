//! However a service compresses or spells a secret, the guest gets the placeholder.

use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};
use skillhost::Host;

use super::network::granted;
use super::wire::{Wire, reply};
use super::{HTTP_OPS, probes, value_of};
use crate::harness::{Project, assert_contains};

const KEY: &str = "sk+Live/7f3a9c";

/// A skill with a secret, and a service that has one reply for each path from `/0` on.
struct Shop {
    server: Wire,
    host: Host,
    placeholder: String,
    project: Project,
}

impl Shop {
    async fn start(replies: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let replies = Vec::from_iter(replies);
        let server = Wire::start(move |path| replies[path[1..].parse::<usize>().unwrap()].clone());
        let permissions =
            json!({"network": [server.url], "secrets": [{"name": "KEY", "for": [server.url]}]});
        let mut project = probes(&format!("permissions: {permissions}\nlimits: {{timeout: 60s}}"));
        project.config(&format!("grants: {{probe: {permissions}}}"));
        let host = project.env("KEY", KEY).host().await;
        let placeholder = value_of(&host, json!({"op": "env", "name": "KEY"})).await;
        Self { server, host, placeholder: placeholder.as_str().unwrap().to_owned(), project }
    }

    async fn ask(&self, op: &str, index: usize) -> Value {
        let url = format!("{}/{index}", self.server.url);
        value_of(&self.host, json!({"op": op, "url": url, "headers": {"x-key": "<env:KEY>"}})).await
    }
}

fn all(mut encoder: impl Read) -> Vec<u8> {
    let mut out = Vec::new();
    encoder.read_to_end(&mut out).unwrap();
    out
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    all(GzEncoder::new(plain, Compression::default()))
}

fn zlib(plain: &[u8]) -> Vec<u8> {
    all(ZlibEncoder::new(plain, Compression::default()))
}

fn zstd(plain: &[u8]) -> Vec<u8> {
    compress_to_vec(plain, CompressionLevel::Fastest)
}

/// One stored block for each byte, so that the stream does not hold the text as it is.
fn brotli(plain: &[u8]) -> Vec<u8> {
    // The stream's first bit picks the window. A block's 20th says that it is stored.
    let flags = std::iter::once(0x10).chain(std::iter::repeat(0x08));
    plain.iter().zip(flags).flat_map(|(&byte, flag)| [0, 0, flag, byte]).chain([0x03]).collect()
}

fn chunked(body: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", body.len()).as_bytes(), body, b"\r\n0\r\n\r\n"].concat()
}

fn coded(coding: &str, body: &[u8]) -> Vec<u8> {
    reply(&format!("content-encoding: {coding}\r\n"), body)
}

#[tokio::test]
async fn a_reply_that_is_compressed_unasked_is_decoded_and_searched() {
    let text = format!("bad key {KEY}, bad key {KEY}");
    let plain = text.as_bytes();
    let (left, right) = plain.split_at(12);
    let replies = [
        coded("gzip", &gzip(plain)),
        coded("X-GZIP", &[gzip(left), gzip(right)].concat()),
        coded("deflate", &zlib(plain)),
        coded("deflate", &all(DeflateEncoder::new(plain, Compression::default()))),
        coded("br", &brotli(plain)),
        coded("zstd", &[zstd(left), zstd(right)].concat()),
        coded("br, identity, gzip\r\ncontent-encoding: zstd", &zstd(&gzip(&brotli(plain)))),
        reply("transfer-encoding: gzip\r\n", &gzip(plain)),
        coded("zstd\r\ntransfer-encoding: gzip, chunked", &chunked(&gzip(&zstd(plain)))),
    ];
    let shop = Shop::start(replies.clone()).await;
    let expected = text.replace(KEY, &shop.placeholder);
    for index in 0..replies.len() {
        for op in HTTP_OPS {
            let reply = shop.ask(op, index).await;
            assert_eq!(reply["body"], expected, "{index}: {reply}");
            assert_eq!(reply["headers"]["content-length"], expected.len().to_string());
            assert_eq!(reply["headers"]["content-encoding"], Value::Null);
        }
    }
    shop.host.shutdown().await.unwrap();
    assert!(!shop.project.store_holds(KEY));
}

#[tokio::test]
async fn a_reply_that_cannot_be_searched_is_withheld() {
    let plain = KEY.as_bytes();
    let cut = |coded: Vec<u8>| coded[..coded.len() / 2].to_vec();
    let replies = [
        coded("compress", plain),
        coded(KEY, plain),
        coded("gzip", plain),
        coded("gzip", &cut(gzip(plain))),
        coded("deflate", &cut(zlib(plain))),
        coded("br", &cut(brotli(plain))),
        coded("zstd", &cut(zstd(plain))),
        coded(&["gzip"; 5].join(","), &(0..5).fold(plain.to_vec(), |body, _| gzip(&body))),
        reply("transfer-encoding: chunked, gzip\r\n", &gzip(&chunked(plain))),
    ];
    let shop = Shop::start(replies.clone()).await;
    for index in 0..replies.len() {
        let reply = shop.ask("http", index).await;
        assert_eq!(reply["error"], "outcome_unknown", "{index}: {reply}");
        assert_contains(reply["message"].to_string(), "cannot be searched");
        assert!(!reply.to_string().contains("7f3a9c"));
    }
}

#[tokio::test]
async fn the_body_limit_holds_after_decoding_and_an_empty_body_needs_none() {
    let mebibyte = vec![b'.'; 1 << 20];
    let shop = Shop::start([
        coded("gzip", &gzip(&mebibyte).repeat(17)),
        coded("zstd", &zstd(&mebibyte).repeat(17)),
        coded("gzip", b""),
    ])
    .await;
    assert_eq!(shop.ask("http", 0).await["error"], "too_large");
    assert_eq!(shop.ask("http", 1).await["error"], "too_large");
    assert_eq!(shop.ask("http", 2).await["headers"]["content-encoding"], "gzip");
}

#[tokio::test]
async fn another_spelling_is_found_in_bodies_and_headers() {
    let echoes = [
        r"sk\u002BLive\/7f3a9c",
        r"sk\\u002bLive\\\/7f3a9c",
        "sk%2bLive%2F7f3a9c",
        r"\u0073k&#43;Live%2f7f3a9&#x63;",
    ];
    let padding = ".".repeat(20_000);
    let replies = echoes.map(|echo| {
        reply(&format!("x-echo: <{echo}>\r\n"), format!("{padding}<{echo}>").as_bytes())
    });
    let shop = Shop::start(replies).await;
    let expected = format!("<{}>", shop.placeholder);
    for index in 0..echoes.len() {
        for op in HTTP_OPS {
            let reply = shop.ask(op, index).await;
            assert_eq!(reply["body"], format!("{padding}{expected}"));
            assert_eq!(reply["headers"]["x-echo"], expected);
        }
    }
}

#[tokio::test]
async fn it_is_found_in_utf_16_in_base64_and_in_a_headers_name() {
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let shop = Shop::start([
        reply("", &wide(r"<sk\u002BLive/7f3a9c>")),
        reply("", b"a2V5PXNrK0xpdmUvN2YzYTlj"),
        reply("x-sk+Live%2F7f3a9c: 1\r\n", b""),
    ])
    .await;
    let key = &shop.placeholder;
    let expected = String::from_utf8(wide(&format!("<{key}>"))).unwrap();
    assert_eq!(shop.ask("http", 0).await["body"], expected);
    assert_eq!(shop.ask("http", 1).await["body"], format!("a2V5PX{key}"));
    assert_eq!(shop.ask("http", 2).await["headers"][format!("x-{key}")], "1");
}

#[tokio::test]
async fn a_skill_without_secrets_gets_the_reply_untouched() {
    let server = Wire::start(|_| coded("gzip, compress", KEY.as_bytes()));
    let (_project, host) = granted(json!([server.url]), "").await;
    for op in HTTP_OPS {
        let reply = value_of(&host, json!({"op": op, "url": server.url})).await;
        assert_eq!(
            [&reply["body"], &reply["headers"]["content-encoding"]],
            [KEY, "gzip, compress"]
        );
    }
}
