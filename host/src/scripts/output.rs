//! A script's result, cut to fit the call's limit on output.

use std::collections::{BTreeMap, VecDeque};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use crate::secrets::json_escaped;

/// The result's keys and its `truncated`, as JSON.
const FRAME_BYTES: usize = 128;
/// The line that says where a stream was cut.
const NOTICE_BYTES: usize = 64;
/// A cut moves this far at most to fall between lines, where it cannot halve a secret.
const MAX_LINE_BYTES: usize = 4 << 10;

/// The start of a stream, and its end, where a summary or a traceback would be.
#[derive(Debug, Default)]
pub(crate) struct Capture {
    room: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl Capture {
    pub fn new(limit: u64) -> Self {
        Self { room: limit as usize, ..Self::default() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        let (head, rest) = bytes.split_at(bytes.len().min(self.room - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(&rest[rest.len().saturating_sub(self.room)..]);
        self.tail.drain(..self.tail.len().saturating_sub(self.room));
    }

    fn into_stream(mut self) -> Stream {
        self.head.extend(self.tail);
        let text = String::from_utf8_lossy(&self.head).into_owned();
        Stream { size: json_escaped(&text).len(), text, total: self.total }
    }
}

/// Whatever a [`Capture`] has dropped lies in the middle of a text that is twice too long.
struct Stream {
    text: String,
    /// As JSON.
    size: usize,
    total: usize,
}

impl Stream {
    fn within(self, room: usize) -> String {
        let Self { text, size, total } = self;
        if size <= room {
            return text;
        }
        let room = room.saturating_sub(NOTICE_BYTES);
        let head = &text[..fitting(text.chars(), room - room / 4)];
        let tail = &text[text.len() - fitting(text.chars().rev(), room / 4)..];
        let near = |(_, rest): &(&str, &str)| rest.len() <= MAX_LINE_BYTES;
        let head = head.rsplit_once('\n').filter(near).map_or(head, |(lines, _)| lines);
        let tail = tail
            .split_once('\n')
            .map(|(rest, lines)| (lines, rest))
            .filter(near)
            .map_or(tail, |(lines, _)| lines);
        format!("{head}\n[truncated: {total} bytes were written in all]\n{tail}")
    }
}

/// The length of those of `chars` that take no more than `room` as JSON.
fn fitting(chars: impl Iterator<Item = char>, room: usize) -> usize {
    let mut size = 0;
    let fits = |c: &char| {
        size += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            _ => c.len_utf8(),
        };
        size <= room
    };
    chars.take_while(fits).map(char::len_utf8).sum()
}

/// A file that a script has made or changed.
#[derive(Debug)]
pub(crate) enum Made {
    Bytes(Vec<u8>),
    /// Only its size is known, since it could not fit.
    Large(u64),
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub exit_code: u8,
    pub stdout: Capture,
    pub stderr: Capture,
    pub files: BTreeMap<String, Made>,
}

impl Finished {
    /// Files come first, since half of one is of no use, but a quarter is kept for the streams.
    pub fn into_result(self, limit: u64) -> Value {
        let room = (limit as usize).saturating_sub(FRAME_BYTES);
        let (stdout, stderr) = (self.stdout.into_stream(), self.stderr.into_stream());
        let (files, used, is_whole) =
            fit(self.files, room - (stdout.size + stderr.size).min(room / 4));
        let room = room - used;
        let for_stderr = stderr.size.min(room.saturating_sub(stdout.size).max(room / 4));
        let for_stdout = room - for_stderr;

        let cuts = [
            ("stdout", stdout.size > for_stdout),
            ("stderr", stderr.size > for_stderr),
            ("files", !is_whole),
        ];
        let mut result = json!({
            "exit_code": self.exit_code,
            "stdout": stdout.within(for_stdout),
            "stderr": stderr.within(for_stderr),
            "files": files,
        });
        if cuts.iter().any(|(_, is_cut)| *is_cut) {
            result["truncated"] = cuts.iter().filter(|it| it.1).map(|it| it.0).collect();
        }
        result
    }
}

/// As many names as fit, and then the smallest contents. Also gives their size, and whether that is all.
fn fit(made: BTreeMap<String, Made>, room: usize) -> (Map<String, Value>, usize, bool) {
    let (mut files, mut used, mut contents) = (Map::new(), 0, Vec::new());
    let count = made.len();
    for (path, file) in made {
        let (size, content) = match file {
            Made::Bytes(bytes) => (bytes.len() as u64, Some(encode(bytes))),
            Made::Large(size) => (size, None),
        };
        let omitted = json!({"omitted_bytes": size});
        let (name, least) =
            (json_escaped(&path).len() + r#""":,"#.len(), omitted.to_string().len());
        if used + name + least > room {
            break;
        }
        used += name + least;
        contents.extend(content.map(|it| (it.to_string().len(), least, path.clone(), it)));
        files.insert(path, omitted);
    }
    contents.sort_by_key(|(size, ..)| *size);
    let mut whole = 0;
    for (size, least, path, content) in contents {
        if used - least + size <= room {
            (used, whole) = (used - least + size, whole + 1);
            files.insert(path, content);
        }
    }
    (files, used, whole == count)
}

fn encode(bytes: Vec<u8>) -> Value {
    match str::from_utf8(&bytes) {
        Ok(text) if !text.contains('\0') => text.into(),
        _ => json!({"base64": STANDARD.encode(bytes)}),
    }
}

/// Whether this is the result of a script that has exited with a failure.
pub(crate) fn has_failed(result: &Value) -> bool {
    result["exit_code"].as_u64().is_some_and(|code| code != 0)
}
