/** The three standard streams, as bytes. */

import stderr from "wasi:cli/stderr@0.2.0";
import stdin from "wasi:cli/stdin@0.2.0";
import stdout, { type Output } from "wasi:cli/stdout@0.2.0";

/** The most that WASI takes in one blocking write. */
const WRITE_BYTES = 4096;
const READ_BYTES = 1n << 20n;

const outputs: Record<number, Output> = {};
let unread: Buffer | undefined;

export function write(fd: 1 | 2, data: string | Uint8Array): void {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  outputs[fd] ??= fd === 1 ? stdout.getStdout() : stderr.getStderr();
  for (let at = 0; at < bytes.length; at += WRITE_BYTES) {
    outputs[fd].blockingWriteAndFlush(bytes.subarray(at, at + WRITE_BYTES));
  }
}

/** Takes so many bytes of stdin at most. */
export function read(length = Number.POSITIVE_INFINITY): Buffer {
  unread ??= readAll();
  const taken = unread.subarray(0, Math.min(length, unread.length));
  unread = unread.subarray(taken.length);
  return taken;
}

function readAll(): Buffer {
  const [stream, chunks] = [stdin.getStdin(), [] as Uint8Array[]];
  try {
    for (;;) chunks.push(stream.blockingRead(READ_BYTES));
  } catch {
    // The end of a stream is an error in WASI.
    return Buffer.concat(chunks);
  }
}
