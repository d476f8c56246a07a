// Fields for a skill's parameters. The host validates, so nothing here repeats the schema's rules.

import { parse } from "./api.js";
import { fill, h } from "./dom.js";
import { field } from "./parts.js";

export function argumentsEditor(schema) {
  const fields = Object.entries(schema.properties ?? {}).map(([name, property]) =>
    argument(name, property, schema.required?.includes(name)),
  );
  const text = h("textarea.code", { rows: 6, spellcheck: "false" }, "{}");
  const element = h("div.stack");
  let asJson = fields.length === 0;

  const fromFields = () => Object.fromEntries(fields.flatMap((it) => it.entry()));
  const draw = () =>
    fill(element, asJson ? field("Arguments as JSON", text) : fields.map((it) => it.element));
  const onclick = () => {
    asJson = !asJson;
    if (asJson && text.value === text.defaultValue) {
      text.defaultValue = JSON.stringify(fromFields(), null, 2);
    }
    fill(toggle, asJson ? "Use fields" : "Edit as JSON");
    draw();
  };
  const toggle = h("button.quiet", { type: "button", hidden: asJson, onclick }, "Edit as JSON");
  draw();
  // The host reads a string as JSON text, and says what is wrong with it.
  return { element, toggle, read: () => (asJson ? text.value : fromFields()) };
}

function argument(name, property, required) {
  const types = [property.type ?? []].flat();
  const choices = property.enum ?? (property.type === "boolean" ? [true, false] : null);
  const preset = property.const ?? property.default;
  const placeholder = preset === undefined ? "" : shown(preset);
  let control;
  if (choices) {
    const options = choices.map((it) => h("option", { value: JSON.stringify(it) }, shown(it)));
    control = h(
      "select",
      h("option", { value: "" }, placeholder && `default (${placeholder})`),
      options,
    );
  } else if (types.includes("object") || types.includes("array")) {
    control = h("textarea.code", {
      rows: 3,
      spellcheck: "false",
      placeholder: placeholder || "JSON",
    });
  } else {
    const type = property["x-sensitive"] ? "password" : "text";
    control = h("input", { type, placeholder, autocomplete: "off" });
  }
  const isText = !choices && types.includes("string");
  const value = () => (isText ? control.value : parsedOrText(control.value));
  const note = [types.join(" or "), required && "required"].filter(Boolean).join(", ");
  return {
    element: field([h("code", name), " ", h("small.muted", note)], control, property.description),
    entry: () => (control.value === "" ? [] : [[name, value()]]),
  };
}

const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function parsedOrText(text) {
  try {
    return parse(text);
  } catch {
    return text;
  }
}
