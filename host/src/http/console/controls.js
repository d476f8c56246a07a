// The controls that take a value as text. Each tells `onchange` its whole text, hidden parts too.

import { h } from "./dom.js";

const PLACEHOLDER = /"<hidden (\d+)>"/g;
/** Without these a browser may send the text to a spelling service, or keep it. */
const VERBATIM = { spellcheck: "false", autocomplete: "off", autocapitalize: "off" };

export const pretty = (value) => JSON.stringify(value, null, 2);

/** The value of JSON text, in which each number is written as it was. Else `undefined`. */
export function parseExactly(text) {
  const exact = (_, value, context) =>
    typeof value === "number" && context?.source ? JSON.rawJSON(context.source) : value;
  try {
    return JSON.parse(text, exact);
  } catch {
    return undefined;
  }
}

export function textControl(selector, { text, placeholder, onchange }, attributes = {}) {
  const oninput = () => onchange(control.value);
  const control = h(selector, { ...VERBATIM, placeholder, oninput, ...attributes });
  control.value = text;
  return control;
}

/** A password field would join the lines of a key, so for those a covered area takes its place. */
export function secretControl(options) {
  const area = (text) => textControl("textarea.lines.secret", { ...options, text }, { rows: 1 });
  if (/[\r\n]/.test(options.text)) return area(options.text);
  const receive = (event, inserted) => {
    if (!/[\r\n]/.test(inserted ?? "")) return;
    event.preventDefault();
    const { value, selectionStart, selectionEnd } = input;
    const successor = area(value.slice(0, selectionStart) + inserted + value.slice(selectionEnd));
    input.replaceWith(successor);
    successor.focus();
    options.onchange(successor.value);
  };
  const input = textControl("input", options, {
    type: "password",
    autocomplete: "new-password",
    onpaste: (event) => receive(event, event.clipboardData.getData("text")),
    onbeforeinput: (event) => receive(event, event.data),
  });
  return input;
}

/**
 * JSON text, in which a placeholder stands for each value that `shape` hides. A value that is
 * pasted gets one at once, and one that is typed when the focus leaves.
 */
export function jsonControl(options, rows, shape) {
  const secrets = [];
  const restore = (text) => text.replace(PLACEHOLDER, (whole, n) => secrets[n - 1] ?? whole);
  const hide = (value) => {
    const text = JSON.stringify(value);
    const isPlaceholder = typeof value === "string" && restore(text) !== text;
    return isPlaceholder ? value : `<hidden ${secrets.push(restore(text))}>`;
  };
  const cover = () => {
    if (!shape?.hides) return;
    const [value, known] = [parseExactly(area.value), secrets.length];
    // Any part of text that does not parse may be the sensitive one.
    area.classList.toggle("unparsed", value === undefined && area.value !== "");
    const masked = value === undefined ? null : shape.mask(value, hide);
    if (secrets.length > known) area.value = pretty(masked);
  };
  const oninput = (event) => {
    options.onchange(restore(area.value));
    if (event.inputType === "insertFromPaste" || event.data?.length > 1) cover();
  };
  const area = textControl("textarea.code", options, { rows, oninput, onblur: cover });
  cover();
  return area;
}
