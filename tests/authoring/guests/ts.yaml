- name: a stack points into the author's file
  arguments: {op: crash, text: x}
  expect: {error: crashed, message: "(handler.ts:14)"}
- name: fetch and URL work
  arguments: {op: fetch, text: "https://api.test/orders?page=2"}
  http: [*orders]
  expect: *reply
- name: fetch is refused as it is elsewhere
  arguments: {op: fetch, text: "https://other.test/"}
  expect: TypeError permission_denied
- name: fetch says that a request may have arrived
  arguments: {op: fetch, text: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: outcome_unknown}]
  expect: TypeError outcome_unknown
- name: TextEncoder, TextDecoder and structuredClone work
  arguments: {op: encoding, text: é😀}
  expect: [6, é😀, é😀]
- name: microtasks, timers and async generators keep their order
  arguments: {op: order}
  expect: [microtask, 1, 20, generated]
- name: an npm package is bundled
  arguments: {op: package, text: 2h}
  expect: 7200000
- name: a thrown string is a crash
  arguments: {op: throw_text, text: '"looks like a result"'}
  expect: crashed
- name: so is an unhandled rejection
  arguments: {op: unhandled, text: forgotten}
  expect: {error: crashed, message: "RangeError: forgotten"}
- name: so is a promise that never settles
  arguments: {op: never}
  expect: {error: crashed, message: nothing can settle}
- name: so is a result that JSON lacks
  arguments: {op: not_json}
  expect: {error: crashed, message: mean is NaN}
