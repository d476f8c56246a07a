/** The synchronous half of `fs` that looks at and changes folders. */

import type { Status } from "wasi:filesystem/preopens@0.2.0";
import path from "path-browserify";
import { absolute, at, FOLLOW, failure, type Path } from "./disk.ts";
import { copyFileSync } from "./files.ts";

class Kind {
  readonly #type: string;

  constructor(type: string) {
    this.#type = type;
  }

  isFile(): boolean {
    return this.#type === "regular-file";
  }

  isDirectory(): boolean {
    return this.#type === "directory";
  }

  isSymbolicLink(): boolean {
    return this.#type === "symbolic-link";
  }
}

type Entry = Kind & { name: string; parentPath: string };

function stats({ type, size, dataModificationTimestamp: time }: Status): Kind {
  const mtimeMs = time ? Number(time.seconds) * 1000 + time.nanoseconds / 1e6 : 0;
  const mtime = new Date(mtimeMs);
  const times = { mtimeMs, mtime, atime: mtime, ctime: mtime, birthtime: mtime };
  const mode = type === "directory" ? 0o40755 : 0o100644;
  return Object.assign(new Kind(type), { size: Number(size), mode }, times);
}

export function statSync(file: Path, { throwIfNoEntry = true } = {}): Kind | undefined {
  if (!throwIfNoEntry && !existsSync(file)) return undefined;
  return stats(at("stat", file, (mount, rest) => mount.statAt(FOLLOW, rest)));
}

export function lstatSync(file: Path): Kind {
  return stats(at("lstat", file, (mount, rest) => mount.statAt({}, rest)));
}

export function existsSync(file: Path): boolean {
  try {
    return statSync(file) !== undefined;
  } catch {
    return false;
  }
}

export function accessSync(file: Path): void {
  at("access", file, (mount, rest) => mount.statAt(FOLLOW, rest));
}

/** WASI has no modes. */
export const chmodSync = accessSync;

export function realpathSync(file: Path): string {
  accessSync(file);
  return absolute(file);
}

export function readdirSync(
  folder: Path,
  options?: { withFileTypes?: boolean; recursive?: boolean } | null,
): (string | Entry)[] {
  const root = folder instanceof URL ? absolute(folder) : String(folder);
  const found = entries(root);
  // The loop also visits what it appends.
  for (const entry of options?.recursive ? found : []) {
    if (entry.isDirectory()) found.push(...entries(path.join(entry.parentPath, entry.name)));
  }
  const relative = (entry: Entry) => path.relative(root, path.join(entry.parentPath, entry.name));
  return options?.withFileTypes ? found : found.map(relative);
}

function entries(parentPath: string): Entry[] {
  return at("scandir", parentPath, (mount, rest) => {
    const folder = mount.openAt(FOLLOW, rest, { directory: true }, { read: true });
    const [stream, found] = [folder.readDirectory(), [] as Entry[]];
    for (let next = stream.readDirectoryEntry(); next; next = stream.readDirectoryEntry()) {
      found.push(Object.assign(new Kind(next.type), { name: next.name, parentPath }));
    }
    stream[Symbol.dispose]();
    folder[Symbol.dispose]();
    return found.sort((a, b) => (a.name < b.name ? -1 : 1));
  });
}

export function mkdirSync(folder: Path, options?: { recursive?: boolean }): void {
  if (options?.recursive) {
    if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
    const parent = path.dirname(absolute(folder));
    if (parent !== "/") mkdirSync(parent, options);
  }
  at("mkdir", folder, (mount, rest) => mount.createDirectoryAt(rest));
}

export function mkdtempSync(prefix: string): string {
  const folder = prefix + crypto.randomUUID().slice(0, 6);
  mkdirSync(folder);
  return folder;
}

export function unlinkSync(file: Path): void {
  at("unlink", file, (mount, rest) => mount.unlinkFileAt(rest));
}

export function rmdirSync(folder: Path, { recursive = false } = {}): void {
  for (const { name } of recursive ? entries(absolute(folder)) : []) {
    rmSync(path.join(absolute(folder), name), { recursive });
  }
  at("rmdir", folder, (mount, rest) => mount.removeDirectoryAt(rest));
}

export function rmSync(file: Path, { recursive = false, force = false } = {}): void {
  if (force && !existsSync(file)) return;
  if (!lstatSync(file).isDirectory()) unlinkSync(file);
  else if (recursive) rmdirSync(file, { recursive });
  else throw failure("is-directory", "rm", file);
}

export function renameSync(from: Path, to: Path): void {
  const [target, name] = at("rename", to, (mount, rest) => [mount, rest] as const);
  at("rename", from, (mount, rest) => mount.renameAt(rest, target, name));
}

export function cpSync(
  from: Path,
  to: Path,
  options: { recursive?: boolean; force?: boolean; filter?: (a: Path, b: Path) => boolean } = {},
): void {
  if (options.filter?.(from, to) === false) return;
  if (!statSync(from)?.isDirectory()) {
    mkdirSync(path.dirname(absolute(to)), { recursive: true });
    if (options.force !== false || !existsSync(to)) copyFileSync(from, to);
    return;
  }
  if (!options.recursive) throw failure("is-directory", "cp", from);
  mkdirSync(to, options);
  for (const { name } of entries(absolute(from))) {
    cpSync(path.join(absolute(from), name), path.join(absolute(to), name), options);
  }
}
