// node.js fills it in.
module.exports = globalThis.process;
