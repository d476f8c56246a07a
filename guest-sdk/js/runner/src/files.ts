/** The synchronous half of `fs` that reads and writes a file's contents. */

import type { Descriptor } from "wasi:filesystem/preopens@0.2.0";
import { at, FOLLOW, failure, named, type Path } from "./disk.ts";
import * as stdio from "./stdio.ts";

type Options = BufferEncoding | { encoding?: BufferEncoding; flag?: string } | null | undefined;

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

export function readSync(
  fd: number,
  into: Uint8Array,
  offset = 0,
  length = into.length - offset,
  position: number | null = null,
): number {
  const bytes = fd === 0 ? stdio.read(length) : read(find(fd, "read"), length, position);
  into.set(bytes, offset);
  return bytes.length;
}

/** After text comes its position, and after bytes an offset, a length and the position. */
export function writeSync(fd: number, data: string | Uint8Array, ...rest: number[]): number {
  const [offset = 0, length = data.length - offset, position] =
    typeof data === "string" ? [0, 0, rest[0]] : rest;
  const bytes = typeof data === "string" ? encode(data) : data.subarray(offset, offset + length);
  if (fd === 1 || fd === 2) stdio.write(fd, bytes);
  else write(find(fd, "write"), bytes, position ?? null);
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

function encode(data: unknown, encoding?: BufferEncoding): Uint8Array {
  if (ArrayBuffer.isView(data))
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (typeof data !== "string") throw new TypeError('"data" must be a string or a Buffer');
  return encoding ? Buffer.from(data, encoding) : new TextEncoder().encode(data);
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
