const { lacking } = require("./lacking.js");

module.exports = Object.assign(lacking("node:url"), {
  URL,
  URLSearchParams,
  fileURLToPath: (url) => decodeURIComponent(new URL(url).pathname),
  pathToFileURL: (path) => Object.assign(new URL("file:///"), { pathname: path }),
});
