//! A script's result, cut to fit the call's limit on output.

use std::collections::{BTreeMap, VecDeque};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::utf8_percent_encode;
use serde_json::{Map, Value, json};

use super::places::WORKING_FOLDER;
use crate::content::type_of;
use crate::secrets::json_escaped;
use crate::text::ESCAPED_IN_URL;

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
    /// It is the content block with this index.
    Attached(usize),
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub exit_code: u8,
    pub stdout: Capture,
    pub stderr: Capture,
    pub files: BTreeMap<String, Made>,
}

impl Finished {
    /// The report. With a picture it is content: the report as text, and then each binary file.
    pub fn into_result(mut self, limit: u64) -> Value {
        let is_picture = |block: &Value| block["type"] == "image";
        let files = self.files.iter().filter_map(|(path, file)| match file {
            Made::Bytes(bytes) if as_text(bytes).is_none() => Some((path.clone(), bytes)),
            _ => None,
        });
        let mut binary = Vec::from_iter(files.map(|(path, it)| (it.len(), block(&path, it), path)));
        binary.sort_by_key(|(size, block, _)| (!is_picture(block), *size));
        let room = (limit as usize - limit as usize / 4).saturating_sub(2 * FRAME_BYTES);
        let cost = |block: &Value| block.to_string().len() + ",".len();
        if !binary.first().is_some_and(|(_, first, _)| is_picture(first) && cost(first) <= room) {
            return self.into_report(limit);
        }

        let (mut blocks, mut used) = (vec![Value::Null], 0);
        for (size, block, path) in binary {
            let cost = cost(&block);
            if used + cost <= room {
                used += cost;
                self.files.insert(path, Made::Attached(blocks.len()));
                blocks.push(block);
            } else {
                self.files.insert(path, Made::Large(size as u64));
            }
        }
        // As text, the report is escaped once more, which at worst doubles it.
        let report = self.into_report((limit - (used + FRAME_BYTES) as u64) / 2);
        blocks[0] = json!({"type": "text", "text": report.to_string()});
        blocks.into()
    }

    /// Files come first, since half of one is of no use, but a quarter is kept for the streams.
    fn into_report(self, limit: u64) -> Value {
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
            Made::Attached(index) => (0, Some(json!({"block": index}))),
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
    as_text(&bytes).map_or_else(|| json!({"base64": STANDARD.encode(&bytes)}), Value::from)
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

fn block(path: &str, bytes: &[u8]) -> Value {
    let (kind, data) =
        (type_of(bytes).unwrap_or("application/octet-stream"), STANDARD.encode(bytes));
    if let Some((family @ ("image" | "audio"), _)) = kind.split_once('/') {
        return json!({"type": family, "data": data, "mimeType": kind});
    }
    let names =
        path.split('/').map(|name| format!("/{}", utf8_percent_encode(name, ESCAPED_IN_URL)));
    let uri = format!("file://{WORKING_FOLDER}{}", String::from_iter(names));
    json!({"type": "resource", "resource": {"uri": uri, "mimeType": kind, "blob": data}})
}

/// Whether this is the result of a script that has exited with a failure.
pub(crate) fn has_failed(result: &Value) -> bool {
    let report: Option<Value> = result[0]["text"].as_str().and_then(|text| text.parse().ok());
    report.as_ref().unwrap_or(result)["exit_code"].as_u64().is_some_and(|code| code != 0)
}
