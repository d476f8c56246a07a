/** The modules that componentize-qjs supplies, and the packages that come without types. */

declare module "wasi:cli/exit@0.2.12" {
  const exit: { exitWithCode(code: number): never };
  export default exit;
}

declare module "wasi:cli/stdin@0.2.0" {
  const stdin: { getStdin(): { blockingRead(length: bigint): Uint8Array } & Disposable };
  export default stdin;
}

declare module "wasi:cli/stdout@0.2.0" {
  export interface Output {
    blockingWriteAndFlush(bytes: Uint8Array): void;
  }
  const stdout: { getStdout(): Output };
  export default stdout;
}

declare module "wasi:cli/stderr@0.2.0" {
  const stderr: { getStderr(): import("wasi:cli/stdout@0.2.0").Output };
  export default stderr;
}

declare module "wasi:filesystem/preopens@0.2.0" {
  type Flags = Record<string, boolean>;
  export interface Status {
    type: string;
    size: bigint;
    dataModificationTimestamp: { seconds: bigint; nanoseconds: number } | null;
  }
  export interface Descriptor extends Disposable {
    read(length: bigint, offset: bigint): [Uint8Array, boolean];
    write(bytes: Uint8Array, offset: bigint): bigint;
    readDirectory(): { readDirectoryEntry(): { type: string; name: string } | null } & Disposable;
    createDirectoryAt(path: string): void;
    stat(): Status;
    statAt(how: Flags, path: string): Status;
    openAt(how: Flags, path: string, open: Flags, access: Flags): Descriptor;
    removeDirectoryAt(path: string): void;
    renameAt(path: string, to: Descriptor, toPath: string): void;
    unlinkFileAt(path: string): void;
  }
  const preopens: { getDirectories(): [Descriptor, string][] };
  export default preopens;
}

declare module "path-browserify" {
  import path = require("node:path");
  export = path;
}

declare module "readable-stream" {
  import stream = require("node:stream");
  export = stream;
}

declare module "node-inspect-extracted" {
  export { format, formatWithOptions, inspect, stripVTControlCharacters } from "node:util";
}

declare module "@pkgjs/parseargs" {
  export { parseArgs } from "node:util";
}
