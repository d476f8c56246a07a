/** Web Crypto's hashes, and what is made from them. */

/// <reference lib="esnext.typedarrays" />

import { hkdf } from "@noble/hashes/hkdf.js";
import { hmac } from "@noble/hashes/hmac.js";
import { sha1 } from "@noble/hashes/legacy.js";
import { pbkdf2 } from "@noble/hashes/pbkdf2.js";
import { sha256, sha384, sha512 } from "@noble/hashes/sha2.js";
import type { CHash } from "@noble/hashes/utils.js";

interface Parameters {
  name: string;
  hash?: Algorithm;
  length?: number;
  salt?: BufferSource;
  info?: BufferSource;
  iterations?: number;
}
type Algorithm = string | Parameters;

const HASHES: Record<string, CHash> = {
  "SHA-1": sha1,
  "SHA-256": sha256,
  "SHA-384": sha384,
  "SHA-512": sha512,
};
const secrets = new WeakMap<CryptoKey, Uint8Array>();

export class CryptoKey {
  readonly type = "secret";
  readonly algorithm: Parameters;
  readonly extractable: boolean;
  readonly usages: string[];

  constructor(algorithm: Parameters, extractable: boolean, usages: string[]) {
    this.algorithm = algorithm;
    this.extractable = extractable;
    this.usages = [...usages];
  }

  get [Symbol.toStringTag](): string {
    return "CryptoKey";
  }
}

const lacking = ["encrypt", "decrypt", "wrapKey", "unwrapKey"].map((method) => [
  method,
  async () => lack(method),
]);

export const subtle = {
  ...Object.fromEntries(lacking),

  async digest(algorithm: Algorithm, data: BufferSource): Promise<ArrayBuffer> {
    return bufferOf(hashOf(algorithm)(bytesOf(data)));
  },

  async importKey(
    format: string,
    data: BufferSource | JsonWebKey,
    algorithm: Algorithm,
    extractable: boolean,
    usages: string[],
  ): Promise<CryptoKey> {
    const { name, hash } = parametersOf(algorithm, "HMAC", "HKDF", "PBKDF2");
    if (format !== "raw" && format !== "jwk") lack(`keys in the format ${format}`);
    const secret = format === "raw" ? bytesOf(data as BufferSource) : fromJwk(data as JsonWebKey);
    if (name === "HMAC" && secret.length === 0) throw new DOMException("empty key", "DataError");
    const details = name === "HMAC" && {
      hash: { name: parametersOf(hash, ...Object.keys(HASHES)).name },
      length: secret.length * 8,
    };
    const key = new CryptoKey({ name, ...details }, extractable, usages);
    secrets.set(key, secret.slice());
    return key;
  },

  async generateKey(algorithm: Algorithm, ...rest: [boolean, string[]]): Promise<CryptoKey> {
    const secret = crypto.getRandomValues(new Uint8Array(keyBits(algorithm) / 8));
    return subtle.importKey("raw", secret, algorithm, ...rest);
  },

  async exportKey(format: string, key: CryptoKey): Promise<ArrayBuffer | JsonWebKey> {
    if (!key.extractable) throw new DOMException("key is not extractable", "InvalidAccessError");
    const secret = secrets.get(key) as Uint8Array;
    if (format === "raw") return bufferOf(secret);
    if (format !== "jwk") lack(`keys in the format ${format}`);
    const k = secret.toBase64({ alphabet: "base64url", omitPadding: true });
    const alg = (key.algorithm.hash as Parameters).name.replace("SHA-", "HS");
    return { kty: "oct", k, alg, ext: true, key_ops: key.usages };
  },

  async sign(algorithm: Algorithm, key: CryptoKey, data: BufferSource): Promise<ArrayBuffer> {
    return bufferOf(mac("sign", algorithm, key, data));
  },

  async verify(
    algorithm: Algorithm,
    key: CryptoKey,
    signature: BufferSource,
    data: BufferSource,
  ): Promise<boolean> {
    const [right, given] = [mac("verify", algorithm, key, data), bytesOf(signature)];
    // It takes as long wherever they differ.
    const difference = right.reduce((bits, byte, at) => bits | (byte ^ (given[at] ?? 0)), 0);
    return right.length === given.length && difference === 0;
  },

  async deriveBits(algorithm: Algorithm, key: CryptoKey, bits: number): Promise<ArrayBuffer> {
    return bufferOf(derive("deriveBits", algorithm, key, bits));
  },

  async deriveKey(
    algorithm: Algorithm,
    key: CryptoKey,
    derived: Algorithm,
    ...rest: [boolean, string[]]
  ): Promise<CryptoKey> {
    const secret = bufferOf(derive("deriveKey", algorithm, key, keyBits(derived)));
    return subtle.importKey("raw", secret, derived, ...rest);
  },
};

function mac(usage: string, algorithm: Algorithm, key: CryptoKey, data: BufferSource): Uint8Array {
  const secret = secretOf(key, parametersOf(algorithm, "HMAC").name, usage);
  return hmac(hashOf(key.algorithm.hash), secret, bytesOf(data));
}

function derive(usage: string, algorithm: Algorithm, key: CryptoKey, bits: number): Uint8Array {
  const { name, hash, salt, info, iterations = 0 } = parametersOf(algorithm, "HKDF", "PBKDF2");
  const secret = secretOf(key, name, usage);
  return name === "HKDF"
    ? hkdf(hashOf(hash), secret, bytesOf(salt), bytesOf(info), bits / 8)
    : pbkdf2(hashOf(hash), secret, bytesOf(salt), { c: iterations, dkLen: bits / 8 });
}

function keyBits(algorithm: Algorithm): number {
  const { hash, length } = parametersOf(algorithm, "HMAC");
  return length ?? hashOf(hash).blockLen * 8;
}

function secretOf(key: CryptoKey, algorithm: string, usage: string): Uint8Array {
  const secret = secrets.get(key);
  if (secret && key.algorithm.name === algorithm && key.usages.includes(usage)) return secret;
  throw new DOMException(`the key is not one to ${usage} with ${algorithm}`, "InvalidAccessError");
}

function parametersOf(algorithm: Algorithm | undefined, ...known: string[]): Parameters {
  if (algorithm === undefined) throw new TypeError("the algorithm needs a `hash`");
  const given = typeof algorithm === "string" ? { name: algorithm } : algorithm;
  const name = String(given.name).toUpperCase();
  return known.includes(name) ? { ...given, name } : lack(given.name);
}

function hashOf(algorithm: Algorithm | undefined): CHash {
  return HASHES[parametersOf(algorithm, ...Object.keys(HASHES)).name] as CHash;
}

function lack(what: string): never {
  const message = `crypto.subtle lacks ${what} here: it has SHA-1, SHA-2, HMAC, HKDF and PBKDF2`;
  throw new DOMException(message, "NotSupportedError");
}

function fromJwk({ kty, k = "" }: JsonWebKey): Uint8Array {
  if (kty !== "oct") lack(`keys of type ${kty}`);
  return Uint8Array.fromBase64(k, { alphabet: "base64url" });
}

function bytesOf(data: BufferSource | undefined): Uint8Array {
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (!ArrayBuffer.isView(data)) throw new TypeError("expected an ArrayBuffer or a view of one");
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

function bufferOf(bytes: Uint8Array): ArrayBuffer {
  return bytes.slice().buffer;
}
