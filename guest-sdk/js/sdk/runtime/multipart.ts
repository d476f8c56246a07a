/** Forms as `multipart/form-data`. */

export function toMultipart(form: FormData): [Blob, string] {
  const boundary = `form${[0, 1].map(() => Math.random().toString(36).slice(2)).join("")}`;
  const crlf = (text: string): string => text.replace(/\r\n?|\n/g, "\r\n");
  const quoted = (name: string): string => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts: BlobPart[] = [];
  for (const [name, value] of form) {
    parts.push(`--${boundary}\r\nContent-Disposition: form-data; name=${quoted(crlf(name))}`);
    if (typeof value === "string") {
      parts.push(`\r\n\r\n${crlf(value)}\r\n`);
    } else {
      const type = value.type || "application/octet-stream";
      parts.push(
        `; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`,
        value,
        "\r\n",
      );
    }
  }
  return [new Blob([...parts, `--${boundary}--\r\n`]), `multipart/form-data; boundary=${boundary}`];
}

export function fromMultipart(bytes: Uint8Array, boundary: string): FormData {
  // One character for each byte, so that files come back as they were.
  const whole = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  const bytesOf = (text: string): Uint8Array<ArrayBuffer> =>
    Uint8Array.from(text, (character) => character.charCodeAt(0));
  const parts = `\r\n${whole}`.split(`\r\n--${boundary}`).slice(1);
  if (!parts.pop()?.startsWith("--")) throw new TypeError("the form lacks its last boundary");
  const form = new FormData();
  for (const part of parts) {
    const gap = part.indexOf("\r\n\r\n");
    const head = new TextDecoder().decode(bytesOf(part.slice(0, gap)));
    const content = bytesOf(part.slice(gap + 4));
    const [name, filename] = ["name", "filename"].map((key) =>
      new RegExp(`; *${key}="([^"]*)"`, "i").exec(head)?.[1]?.replace(/%(22|0D|0A)/g, unescape),
    );
    if (gap < 0 || name === undefined) throw new TypeError("a part of the form has no name");
    const type = /^content-type: *(.*)/im.exec(head)?.[1] ?? "text/plain";
    if (filename === undefined) form.append(name, new TextDecoder().decode(content));
    else form.append(name, new File([content], filename, { type }));
  }
  return form;
}
