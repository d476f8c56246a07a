// Building elements. Strings only ever become text nodes, so no guest's text is read as markup.

const SVG = "http://www.w3.org/2000/svg";

/** Marks that would reorder what an operator reads, and perhaps approves. */
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;

/** `h("a.quiet", {href}, "text")`. The attributes are optional, and empty children are skipped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, rest);
}

function build(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(isPresent)) {
    const spell = (mark) => `\\u${mark.charCodeAt(0).toString(16)}`;
    fragment.append(child instanceof Node ? child : String(child).replace(REORDERING, spell));
  }
  element.replaceChildren(fragment);
  return element;
}

const painted = new WeakMap();

/** Redraws only if `data` changed, and keeps the focus on the control with the same `data-key`. */
export function repaint(element, data, draw) {
  const text = JSON.stringify(data);
  if (painted.get(element) === text) return;
  painted.set(element, text);
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, draw(data));
  if (!focused || focused.isConnected) return;
  const successor = element.querySelector(`[data-key="${CSS.escape(focused.dataset.key ?? "")}"]`);
  (successor ?? document.querySelector("main")).focus({ preventScroll: true });
}
