/** Hashes and randomness. */

import random from "wasi:random/random@0.2.0";
import { hmac } from "@noble/hashes/hmac.js";
import { md5, sha1 } from "@noble/hashes/legacy.js";
import { sha224, sha256, sha384, sha512 } from "@noble/hashes/sha2.js";
import type { CHash } from "@noble/hashes/utils.js";
import { encode } from "./files.ts";

const HASHES: Record<string, CHash> = { md5, sha1, sha224, sha256, sha384, sha512 };

class Hash {
  constructor(readonly state: { update(bytes: Uint8Array): unknown; digest(): Uint8Array }) {}

  update(data: string | ArrayBufferView, encoding?: BufferEncoding): this {
    this.state.update(encode(data, encoding));
    return this;
  }

  digest(encoding?: BufferEncoding): string | Buffer {
    const bytes = Buffer.from(this.state.digest());
    return encoding ? bytes.toString(encoding) : bytes;
  }
}

function find(name: string): CHash {
  const hash = HASHES[name.toLowerCase().replace("-", "")];
  if (!hash) throw new Error(`${name} is not among the hashes here: ${Object.keys(HASHES)}`);
  return hash;
}

export const createHash = (name: string): Hash => new Hash(find(name).create());

export const createHmac = (name: string, key: string): Hash =>
  new Hash(hmac.create(find(name), Buffer.from(key)));

export const randomBytes = (length: number): Buffer =>
  Buffer.from(random.getRandomBytes(BigInt(length)));

export function getRandomValues<T extends ArrayBufferView>(array: T): T {
  new Uint8Array(array.buffer, array.byteOffset).set(randomBytes(array.byteLength));
  return array;
}

export function randomUUID(): string {
  const bytes = randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export function randomInt(first: number, second?: number): number {
  const [low, high] = second === undefined ? [0, first] : [first, second];
  return low + Math.floor(Math.random() * (high - low));
}

// QuickJS's own generator is seeded before the snapshot, so every call would draw the same numbers.
const pool = new Uint32Array(512);
let left = 0;
Math.random = (): number => {
  if (left === 0) left = getRandomValues(pool).length;
  left -= 2;
  return ((pool[left] >>> 11) * 2 ** 32 + pool[left + 1]) / 2 ** 53;
};
