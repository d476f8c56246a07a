// Content blocks as a model reads them: text, and the files that it can take.

import type { ContentBlock } from "./types.ts";

/** What the three large vendors all take. Another type can fail a model's whole request. */
export const MEDIA = ["image/png", "image/jpeg", "image/webp", "application/pdf"];

/** How each type's base64 begins. Vendors refuse a file that is not of the type that it claims. */
const SIGNATURES = new Map([
  ["image/png", /^iVBORw0KGg/],
  ["image/jpeg", /^\/9j\//],
  ["image/gif", /^R0lGOD/],
  ["image/webp", /^UklG.{7}XRUJQ/],
  ["application/pdf", /^JVBERi/],
]);
const UNKNOWN = "application/octet-stream";

export type Part = string | { mediaType: string; filename: string; data: string };

export function parts(blocks: ContentBlock[], media: string[]): Part[] {
  // Vendors refuse empty text.
  const all = blocks
    .map((it) => part(it, media))
    .filter((it) => typeof it !== "string" || it.trim());
  return all.length > 0 ? all : ["(no content)"];
}

function part(block: ContentBlock, media: string[]): Part {
  if (block.type === "text") return block.text;
  const body: { uri?: string; mimeType?: string; data?: string; blob?: string } =
    block.type === "resource" ? block.resource : block;
  const data = body.data ?? body.blob;
  if (data === undefined) return JSON.stringify(body);
  const declared = (body.mimeType ?? UNKNOWN).split(";")[0].trim().toLowerCase();
  const other = SIGNATURES.has(declared) ? UNKNOWN : declared;
  const mediaType = [...SIGNATURES].find(([, start]) => start.test(data))?.[0] ?? other;
  if (!media.includes(mediaType)) {
    return `[The result has a file of type ${mediaType}, which cannot be shown here.]`;
  }
  const name = body.uri?.split(/[?#]/)[0].split("/").at(-1) || "file";
  // OpenAI goes by the name's ending.
  const ending = mediaType === "application/pdf" && !/\.pdf$/i.test(name) ? ".pdf" : "";
  return { mediaType, filename: name + ending, data };
}
