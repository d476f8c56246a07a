const { lacking } = require("./lacking.js");

module.exports = Object.assign(lacking("node:crypto"), {
  getRandomValues: crypto.getRandomValues,
  randomBytes: (size) => crypto.getRandomValues(Buffer.alloc(size)),
  randomUUID: crypto.randomUUID,
  webcrypto: crypto,
});
