// A call's result: JSON, or MCP's content blocks with their pictures and sound.

import { h } from "./dom.js";
import { jsonView, visible } from "./values.js";

const MEDIA_TYPE = /^(image|audio)\/[\w.+-]+/i;

export const resultView = ({ result, content }) =>
  content && Array.isArray(result) && result.length > 0
    ? h("div.stack.content", result.map(block))
    : jsonView(result);

function block(item) {
  const { uri, text, mimeType, data } = fieldsOf(item);
  const caption = uri && h("code.muted", visible(uri));
  if (typeof text === "string") {
    return h("div.block", caption, h("pre", { tabindex: 0 }, visible(text)));
  }
  // A link stays text, since a guest chose where it leads. Masked bytes are no base64.
  if (typeof data !== "string" || /[^\w+/=]/.test(data)) return jsonView(item);
  return h("div.block", caption, media(mimeType, data), download(uri, mimeType, data));
}

/** Those that the caller reads. A guest may add others, which must not be shown in their place. */
function fieldsOf(item) {
  const { type, text, mimeType, data, resource } = item ?? {};
  if (type === "resource") return { ...resource, data: resource?.blob };
  if (type === "image" || type === "audio") return { mimeType, data };
  return type === "text" ? { text } : {};
}

/** In an `img`, even an SVG runs no script and fetches nothing. */
function media(mimeType, data) {
  const [type, family] = mimeType?.match(MEDIA_TYPE) ?? [];
  if (!type) return null;
  const src = `data:${type};base64,${data}`;
  return family.toLowerCase() === "image"
    ? h("img", { src, alt: `A picture in the result (${type})` })
    : h("audio", { src, controls: true });
}

function download(uri, mimeType = "file", data) {
  const href = `data:application/octet-stream;base64,${data}`;
  const name = uri?.split("/").at(-1) || mimeType.replace("/", ".");
  const bytes = Math.floor((data.replace(/=+$/, "").length * 3) / 4).toLocaleString("en");
  return h("small", h("a", { href, download: name }, "Save"), ` ${mimeType}, ${bytes} bytes`);
}
