// What a server and its packages expect of Node.js's globals. This runs before any of them.
// src/mcp/process.ts connects the streams.

/** No signal comes, and no stream ends or fails. */
function quiet(self) {
  const events = ["on", "once", "off", "addListener", "removeListener", "removeAllListeners"];
  for (const name of [...events, "pause", "resume", "setEncoding", "setMaxListeners"]) {
    self[name] = () => self;
  }
  return Object.assign(self, { listeners: () => [], listenerCount: () => 0 });
}

/** A timer keeps no call alive, so `unref` has nothing to do. */
function unrefable(set) {
  return (...args) => {
    const timer = Object(set(...args));
    return Object.assign(timer, { ref: () => timer, unref: () => timer });
  };
}

Object.assign(quiet(process), {
  stdin: quiet({}),
  stdout: quiet({}),
  stderr: quiet({}),
  // A server often starts only if it is the main module, which `import.meta.url` names.
  argv: ["node", "/server.js"],
  cwd: () => "/",
  nextTick: (task, ...args) => queueMicrotask(() => task(...args)),
  versions: {},
});
globalThis.setTimeout = unrefable(setTimeout);
globalThis.setInterval = unrefable(setInterval);
