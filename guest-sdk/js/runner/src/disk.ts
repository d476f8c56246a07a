/** From a script's paths to WASI's mounts, and from WASI's errors to Node.js's. */

import preopens, { type Descriptor } from "wasi:filesystem/preopens@0.2.0";
import path from "path-browserify";

export type Path = string | URL | Buffer;

export const FOLLOW = { symlinkFollow: true };

const ERRORS: Record<string, [string, string]> = {
  access: ["EACCES", "permission denied"],
  "bad-descriptor": ["EBADF", "bad file descriptor"],
  exist: ["EEXIST", "file already exists"],
  "is-directory": ["EISDIR", "illegal operation on a directory"],
  "no-entry": ["ENOENT", "no such file or directory"],
  "not-directory": ["ENOTDIR", "not a directory"],
  "not-empty": ["ENOTEMPTY", "directory not empty"],
  "not-permitted": ["EPERM", "operation not permitted"],
  "read-only": ["EROFS", "read-only file system"],
};

let mounts: [Descriptor, string][] | undefined;
let folder = "/";

export const cwd = (): string => folder;

export function chdir(to: string): void {
  at("chdir", to, (mount, rest) => mount.statAt(FOLLOW, `${rest}/.`));
  folder = absolute(to);
}

export function absolute(file: Path): string {
  if (file instanceof URL) return decodeURIComponent(file.pathname);
  return path.resolve(folder, Buffer.isBuffer(file) ? file.toString() : file).toWellFormed();
}

/** Does `work` in the mount that holds `file`, with the rest of its path. */
export function at<T>(call: string, file: Path, work: (mount: Descriptor, rest: string) => T): T {
  mounts ??= preopens
    .getDirectories()
    .reverse()
    .map(([mount, name]): [Descriptor, string] => [mount, path.resolve("/", name)])
    .sort((a, b) => b[1].length - a[1].length);
  const whole = absolute(file);
  for (const [mount, name] of mounts) {
    const rest = path.relative(name, whole) || ".";
    if (rest.split("/")[0] !== "..") return named(call, file, () => work(mount, rest));
  }
  throw failure("no-entry", call, file);
}

export function named<T>(call: string, file: Path, work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    const { payload } = thrown as { payload?: string };
    throw payload ? failure(payload, call, file) : thrown;
  }
}

export function failure(kind: string, syscall: string, file: Path): Error {
  const [code, text] = ERRORS[kind] ?? ["EIO", kind];
  const error = new Error(`${code}: ${text}, ${syscall} '${file}'`);
  return Object.assign(error, { code, syscall, path: String(file) });
}
