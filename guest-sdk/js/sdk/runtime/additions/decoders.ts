import { concatBytes } from "@noble/hashes/utils.js";
import { decompress as unbrotli } from "brotli/decompress.js";
import { decompressSync, Gunzip } from "fflate/browser";
import { decompress as unzstd } from "fzstd";

type Decoder = (bytes: Uint8Array) => Uint8Array;

const DECODERS = new Map<string, Decoder>([
  ["gzip", gunzip],
  ["x-gzip", gunzip],
  // Some servers leave out the wrapper that the standard asks for. This takes either.
  ["deflate", decompressSync],
  ["br", unbrotli],
  ["zstd", unzstd],
]);

/** As the standard says, a body with a coding that is not known is left as it is. */
export function decompress(body: Uint8Array, contentEncoding: string): Uint8Array {
  const names = contentEncoding.split(",").map((name) => name.trim().toLowerCase());
  const decoders = names.filter((name) => name !== "identity").map((name) => DECODERS.get(name));
  if (!decoders.every((decoder) => decoder !== undefined)) return body;
  return decoders.reduceRight((bytes, decode) => decode(bytes), body);
}

/** `gunzipSync` would cut a body of several members short. */
function gunzip(bytes: Uint8Array): Uint8Array {
  const chunks: Uint8Array[] = [];
  new Gunzip((chunk) => chunks.push(chunk)).push(bytes, true);
  return concatBytes(...chunks);
}
