/** `fs` and `fs/promises`, made from the synchronous calls. */

import { Readable, Writable } from "readable-stream";
import type { Path } from "./disk.ts";
import * as files from "./files.ts";
import * as folders from "./folders.ts";

type Call = (...args: unknown[]) => unknown;

const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 };
const synchronous = Object.entries({ ...files, ...folders }).filter(([name]) =>
  name.endsWith("Sync"),
) as [string, Call][];
// The others work on descriptors, which these two forms hand over in ways of their own.
const plain = synchronous.filter(([name]) => !/^(open|close|read|write|exists)Sync$/.test(name));

const each = (wrap: (call: Call) => unknown): object =>
  Object.fromEntries(plain.map(([name, call]) => [name.replace(/Sync$/, ""), wrap(call)]));

function withCallback(call: Call): Call {
  return (...args) => {
    const done = args.pop() as Call;
    try {
      setImmediate(done, null, call(...args));
    } catch (error) {
      setImmediate(done, error);
    }
  };
}

function createReadStream(
  file: Path,
  options?: BufferEncoding | { encoding?: BufferEncoding; start?: number; end?: number },
): Readable {
  const { start, end } = typeof options === "object" ? options : {};
  return new Readable({
    encoding: files.settings(options).encoding,
    read(): void {
      const bytes = files.readFileSync(file) as Buffer;
      this.push(bytes.subarray(start, end === undefined ? end : end + 1));
      this.push(null);
    },
  });
}

function createWriteStream(file: Path, { flags = "w" } = {}): Writable {
  const fd = files.openSync(file, flags);
  const stream = new Writable({
    write(bytes, _, done): void {
      files.writeSync(fd, bytes);
      done();
    },
    destroy(error, done): void {
      files.closeSync(fd);
      done(error);
    },
  });
  return Object.assign(stream, { path: file, close: (done?: () => void) => stream.end(done) });
}

export const promises = {
  ...each(
    (call) =>
      async (...args: unknown[]) =>
        call(...args),
  ),
  constants,
};

export const fs = {
  ...Object.fromEntries(synchronous),
  ...each(withCallback),
  constants,
  createReadStream,
  createWriteStream,
  promises,
};
