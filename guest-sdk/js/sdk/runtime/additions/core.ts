import "core-js/actual/promise/index.js";
import "core-js/actual/array/from-async.js";
import "core-js/actual/structured-clone.js";
import "core-js/actual/url/index.js";
