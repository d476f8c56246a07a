// A skill's arguments, as fields or as JSON. A field's text is sent as text, like `key=value` on the
// command line, and the host reads it by the schema.

import { jsonControl, parseExactly, pretty, secretControl, textControl } from "./controls.js";
import { fill, h } from "./dom.js";
import { field, pill, problem } from "./parts.js";
import { Shape, typeOf } from "./schema.js";
import { revealButton } from "./values.js";

export function argumentsEditor(schema) {
  const shape = new Shape(schema);
  const element = h("div.stack");
  let values = new Map();
  /** Null while the fields are shown. */
  let text = shape.names.length ? null : "{}";
  let isRevealed = false;

  const draw = (fault) => {
    fill(toggle, text === null ? "Edit as JSON" : "Use fields");
    if (text === null) {
      const names = [...new Set([...shape.names, ...values.keys()])];
      const fields = names.map((name) => argument(name, shape, values, isRevealed));
      return fill(element, fields);
    }
    const onchange = (edited) => {
      text = edited;
    };
    const area = jsonControl({ text, onchange }, 8, isRevealed ? null : shape);
    fill(element, field("Arguments as JSON", area), fault && problem({ message: fault }));
  };
  const typed = () =>
    Object.fromEntries([...values].map(([name, it]) => [name, unquoted(it, shape.property(name))]));
  const onclick = () => {
    if (text === null) {
      text = pretty(typed());
      return draw();
    }
    const parsed = parseExactly(text.trim() || "{}");
    if (typeOf(parsed) !== "object") return draw("Only a whole JSON object can become fields.");
    [values, text] = [new Map(Object.entries(parsed)), null];
    draw();
  };
  const toggle = h("button.quiet", { type: "button", hidden: text !== null, onclick });
  const reveal = (wanted) => {
    isRevealed = wanted;
    draw();
  };
  draw();
  return {
    element,
    tools: [shape.hides && revealButton(reveal), toggle],
    // The host reads a string as JSON text, and says what is wrong with it.
    read: () => text ?? Object.fromEntries(values),
    /** The same for the same arguments, in either view and in any order. */
    identity: () => JSON.stringify(text === null ? typed() : (parseExactly(text) ?? text), sorted),
  };
}

const sorted = (_, value) =>
  typeOf(value) === "object"
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** For the JSON view: without its quotes, if the host could only read it so. */
function unquoted(value, shape) {
  const parsed = typeof value === "string" ? parseExactly(value) : undefined;
  return parsed !== undefined && !shape.admits("string") && shape.admits(typeOf(parsed))
    ? parsed
    : value;
}

/** One entry of `values`. One that came from JSON keeps its type until it is edited. */
function argument(name, parent, values, isRevealed) {
  const shape = parent.property(name);
  const isHidden = shape.hides && !isRevealed;
  const choices = isHidden ? undefined : shape.choices;
  const takesText = !choices && shape.admits("string");
  const preset =
    shape.keyword("default") ?? (shape.choices?.length === 1 ? shape.keyword("const") : null);
  const placeholder = preset == null ? "" : `default (${isHidden ? "hidden" : shown(preset)})`;

  const set = (value) => {
    if (value === undefined) values.delete(name);
    else values.set(name, value);
    update();
  };
  const box = h("input", { type: "checkbox", onchange: () => set(box.checked ? "" : undefined) });
  const blank = h("label.row.muted", box, h("small", "Send empty text"));
  const kind = h("span");
  const update = () => {
    const value = values.get(name);
    box.checked = value === "";
    blank.hidden = !box.checked && (values.has(name) || !takesText);
    const passesForText = takesText && !["string", "undefined"].includes(typeOf(value));
    fill(kind, passesForText && pill(`JSON ${typeOf(value)}`));
  };
  update();

  const text = values.has(name) ? shown(values.get(name)) : "";
  const options = { text, placeholder, onchange: (edited) => set(edited || undefined) };
  const control = choices
    ? choiceControl(choices, values.get(name), placeholder, set)
    : controlFor(shape, options, isHidden);
  const isRequired = parent.required.includes(name);
  const note = [shape.types.join(" or "), isRequired && "required"].filter(Boolean).join(", ");
  const label = [h("code", name), " ", h("small.muted", note)];
  return h(
    "div.argument",
    field(label, control, shape.keyword("description")),
    h("div.row", kind, blank),
  );
}

function controlFor(shape, options, isHidden) {
  if (isHidden && shape.isSensitive) return secretControl(options);
  const nests = shape.types.some((type) => type === "object" || type === "array");
  if (isHidden || nests) {
    const placeholder = options.placeholder || "JSON";
    return jsonControl({ ...options, placeholder }, 3, isHidden ? shape : null);
  }
  const takesLines = shape.admits("string") || options.text.includes("\n");
  return takesLines
    ? textControl("textarea.lines", options, { rows: 1 })
    : textControl("input", options);
}

function choiceControl(choices, current, placeholder, set) {
  const all = [undefined, ...choices, current];
  const offered = [...new Map(all.map((it) => [JSON.stringify(it), it])).values()];
  const option = (it) =>
    h("option", { selected: it === current }, it === undefined ? placeholder : shown(it) || '""');
  const onchange = () => set(offered[select.selectedIndex]);
  const select = h("select", { onchange }, offered.map(option));
  return select;
}

const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
