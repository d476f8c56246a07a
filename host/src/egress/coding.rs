//! Undoes the compression of a reply, so that it can be searched.

use std::io::{self, Read};

use brotli_decompressor::BrotliDecoderParameter::BROTLI_DECODER_PARAM_LARGE_WINDOW;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::header::{CONTENT_ENCODING, HeaderMap, TRANSFER_ENCODING};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use super::MAX_BODY_BYTES;

/// A server and a proxy may each add one. Every further one is another body's worth of work.
const MAX_CODINGS: usize = 4;
const BROTLI_BUFFER_BYTES: usize = 8 << 10;

#[derive(Clone, Copy)]
pub(super) enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// It quotes nothing of the reply, which may hold a secret.
#[derive(Debug, thiserror::Error)]
pub(super) enum Undecodable {
    #[error("its coding is not gzip, deflate, br or zstd")]
    Unknown,
    #[error("it has more than {MAX_CODINGS} codings")]
    TooMany,
    #[error("it is not compressed as its headers say")]
    Corrupt,
    #[error("it is too large")]
    TooLarge,
}

/// The codings that are still on a body, in the order in which they were applied.
pub(super) fn applied(headers: &HeaderMap) -> Result<Vec<Coding>, Undecodable> {
    let mut names = Vec::new();
    for header in [CONTENT_ENCODING, TRANSFER_ENCODING] {
        for value in headers.get_all(header) {
            let value = value.to_str().map_err(|_| Undecodable::Unknown)?;
            names.extend(value.split(',').map(|name| name.trim().to_ascii_lowercase()));
        }
    }
    // The client has undone this one, and only if it came last.
    names.pop_if(|name| name == "chunked" && headers.contains_key(TRANSFER_ENCODING));
    let codings = names.iter().filter_map(|name| match name.as_str() {
        // All but `identity` are common mistakes for it.
        "identity" | "" | "none" | "binary" | "utf-8" => None,
        "gzip" | "x-gzip" => Some(Ok(Coding::Gzip)),
        "deflate" => Some(Ok(Coding::Deflate)),
        "br" => Some(Ok(Coding::Brotli)),
        "zstd" => Some(Ok(Coding::Zstd)),
        _ => Some(Err(Undecodable::Unknown)),
    });
    let codings = codings.collect::<Result<Vec<_>, _>>()?;
    if codings.len() > MAX_CODINGS { Err(Undecodable::TooMany) } else { Ok(codings) }
}

impl Coding {
    pub fn undo(self, body: &[u8]) -> Result<Vec<u8>, Undecodable> {
        let mut out = Vec::new();
        match self {
            Self::Gzip => drain(MultiGzDecoder::new(body), &mut out)?,
            Self::Deflate if has_zlib_header(body) => drain(ZlibDecoder::new(body), &mut out)?,
            // Some servers leave out the wrapper that the standard asks for.
            Self::Deflate => drain(DeflateDecoder::new(body), &mut out)?,
            Self::Brotli => {
                let mut decoder = brotli_decompressor::Decompressor::new(body, BROTLI_BUFFER_BYTES);
                // That extension would let a few bytes claim a gibibyte.
                decoder.set_parameter(BROTLI_DECODER_PARAM_LARGE_WINDOW, 0);
                drain(decoder, &mut out)?;
            }
            Self::Zstd => {
                let (mut rest, mut decoder) = (body, FrameDecoder::new());
                decoder.set_max_window_size(MAX_BODY_BYTES as u64);
                while !rest.is_empty() {
                    let frame = StreamingDecoder::new_with_decoder(&mut rest, &mut decoder);
                    drain(frame.map_err(|_| Undecodable::Corrupt)?, &mut out)?;
                }
            }
        }
        Ok(out)
    }
}

fn drain(decoder: impl Read, out: &mut Vec<u8>) -> Result<(), Undecodable> {
    let room = MAX_BODY_BYTES - out.len();
    io::copy(&mut decoder.take(room as u64 + 1), out).map_err(|_| Undecodable::Corrupt)?;
    if out.len() > MAX_BODY_BYTES { Err(Undecodable::TooLarge) } else { Ok(()) }
}

fn has_zlib_header(body: &[u8]) -> bool {
    body.first_chunk().is_some_and(|&[method, flags]| {
        method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
    })
}
