/** The synchronous half of `fs` that reads and writes a file's contents. */

import type { Descriptor } from "wasi:filesystem/preopens@0.2.0";
import { at, FOLLOW, failure, named, type Path } from "./disk.ts";
import * as stdio from "./stdio.ts";

type Options = BufferEncoding | { encoding?: BufferEncoding; flag?: string } | null | undefined;

interface Span {
  offset?: number | null;
  length?: number | null;
  position?: unknown;
}

interface Open {
  descriptor: Descriptor;
  path: Path;
  position: number;
  appends: boolean;
}

const STREAMS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
const CHUNK_BYTES = 1 << 16;
const opened = new Map<number, Open>();
let lastFd = 2;

export function openSync(path: Path, flag: string | null = "r"): number {
  if (STREAMS.includes(String(path))) return STREAMS.indexOf(String(path));
  if (typeof flag === "number") throw new TypeError("give the flags of open() as text, like 'w'");
  const has = (letters: string): boolean => [...letters].some((it) => (flag ?? "r").includes(it));
  const how = { create: has("wa"), exclusive: has("x"), truncate: has("w") };
  const access = { read: has("r+"), write: has("wa+") };
  const descriptor = at("open", path, (mount, rest) => mount.openAt(FOLLOW, rest, how, access));
  opened.set(++lastFd, { descriptor, path, position: 0, appends: has("a") });
  return lastFd;
}

export function closeSync(fd: number): void {
  if (fd > 2) find(fd, "close").descriptor[Symbol.dispose]();
  opened.delete(fd);
}

export function readSync(fd: number, view: ArrayBufferView, ...rest: unknown[]): number {
  const [into, position] = span(view, rest);
  const bytes = fd === 0 ? stdio.read(into.length) : read(find(fd, "read"), into.length, position);
  into.set(bytes);
  return bytes.length;
}

/** After text come its position and its encoding. */
export function writeSync(fd: number, data: unknown, ...rest: unknown[]): number {
  const [bytes, position] =
    typeof data === "string"
      ? [encode(data, rest[1] as BufferEncoding | undefined), place(rest[0])]
      : span(data, rest);
  if (fd === 1 || fd === 2) stdio.write(fd, bytes);
  else write(find(fd, "write"), bytes, position);
  return bytes.length;
}

export function readFileSync(file: Path | number, options?: Options): string | Buffer {
  const { encoding, flag } = settings(options);
  const bytes = using(file, flag ?? "r", (fd) => {
    if (fd === 0) return stdio.read();
    const chunks = [];
    do chunks.push(read(find(fd, "read"), CHUNK_BYTES, null));
    while (chunks.at(-1)?.length);
    return Buffer.concat(chunks);
  });
  return encoding ? bytes.toString(encoding) : bytes;
}

export function writeFileSync(file: Path | number, data: unknown, options?: Options): void {
  const { encoding, flag } = settings(options);
  const bytes = encode(data, encoding);
  using(file, flag ?? "w", (fd) => writeSync(fd, bytes));
}

export function appendFileSync(file: Path | number, data: unknown, options?: Options): void {
  writeFileSync(file, data, { flag: "a", ...settings(options) });
}

export function copyFileSync(from: Path, to: Path, mode = 0): void {
  writeFileSync(to, readFileSync(from), { flag: mode & 1 ? "wx" : "w" });
}

export function settings(options: Options): { encoding?: BufferEncoding; flag?: string } {
  return typeof options === "string" ? { encoding: options } : (options ?? {});
}

export function encode(data: unknown, encoding?: BufferEncoding): Uint8Array {
  if (ArrayBuffer.isView(data))
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (typeof data !== "string") throw new TypeError('"data" must be a string or a Buffer');
  return encoding ? Buffer.from(data, encoding) : new TextEncoder().encode(data);
}

/** `rest` is an offset, a length and a position in the file: in that order, or in one object. */
function span(view: unknown, rest: unknown[]): [Uint8Array, number | null] {
  const listed = { offset: rest[0], length: rest[1], position: rest[2] };
  const { offset, length, position } = (Object(rest[0]) === rest[0] ? rest[0] : listed) as Span;
  const bytes = encode(view).subarray(offset ?? 0);
  if ((length ?? 0) > bytes.length) throw new RangeError('"length" is past the end of the buffer');
  return [bytes.subarray(0, length ?? bytes.length), place(position)];
}

/** `null` is wherever the file has got to. */
function place(position: unknown): number | null {
  return position == null || Number(position) < 0 ? null : Number(position);
}

function using<T>(file: Path | number, flag: string, work: (fd: number) => T): T {
  if (typeof file === "number") return work(file);
  const fd = openSync(file, flag);
  try {
    return work(fd);
  } finally {
    closeSync(fd);
  }
}

function find(fd: number, call: string): Open {
  const file = opened.get(fd);
  if (!file) throw failure("bad-descriptor", call, String(fd));
  return file;
}

function read(file: Open, length: number, position: number | null): Uint8Array {
  const from = BigInt(position ?? file.position);
  const [bytes] = named("read", file.path, () => file.descriptor.read(BigInt(length), from));
  if (position === null) file.position += bytes.length;
  return bytes;
}

function write(file: Open, bytes: Uint8Array, position: number | null): void {
  named("write", file.path, () => {
    const from = file.appends ? Number(file.descriptor.stat().size) : (position ?? file.position);
    for (let done = 0; done < bytes.length; ) {
      done += Number(file.descriptor.write(bytes.subarray(done), BigInt(from + done)));
    }
    if (position === null) file.position = from + bytes.length;
  });
}
