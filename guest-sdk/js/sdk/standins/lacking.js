/** A module that can be imported, and whose functions say that they are missing. */
export function lacking(module) {
  const member = (name) =>
    // biome-ignore lint/complexity/useArrowFunction: it may be called with `new`, or extended.
    new Proxy(function () {}, {
      get: (target, key) =>
        key in target || typeof key === "symbol" ? target[key] : inner(name, key),
      apply: () => refuse(name),
      construct: () => refuse(name),
    });
  const inner = (name, key) =>
    key === "then" || key === "__esModule" ? undefined : member(`${name}.${key}`);
  // esbuild copies a module's own keys, and keeps its prototype.
  return Object.setPrototypeOf(() => refuse(module), member(module));
}

function refuse(name) {
  throw new Error(`${name} is not available in a skill`);
}
