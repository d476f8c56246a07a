- name: a traceback quotes the author's line
  arguments: {op: crash, text: x}
  expect: {error: crashed, message: "in run\n    raise ValueError(text)"}
- name: strptime and time zones work
  arguments: {op: zones, text: 1 July 2030 12:00}
  expect: ["2030-07-01T14:00:00+02:00", "2030-07-01T14:00:00+02:00"]
- name: codecs work
  arguments: {op: codecs, text: 中}
  expect: [d6d0, "9286", a4a4, 4e2d]
- name: an import inside a function works
  arguments: {op: late_import, text: <a>0.75</a>}
  expect: 3/4
- name: arguments and results take richer types
  arguments: {op: types, nested: {list: [], day: 2030-01-01}}
  expect: {day: 1, price: "1.10", set: [1, 2]}
- name: a result that JSON lacks is a crash
  arguments: {op: not_json}
  expect: {error: crashed, message: not JSON compliant}
- name: a package does without its optional native code
  arguments: {op: yaml, text: "a: [1]"}
  expect: {a: [1]}
- name: requests goes through the gate
  arguments: {op: requests, text: "https://api.test/orders?page=2"}
  http: [*orders]
  expect: *reply
- name: and is refused like any other
  arguments: {op: requests, text: "https://other.test/"}
  expect: {error: crashed, message: "ConnectionError: permission_denied"}
- name: requests says that nothing was sent
  arguments: {op: requests_error, text: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: unreachable}]
  expect: [unreachable, ConnectionError]
- name: or that the answer broke off
  arguments: {op: requests_error, text: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: outcome_unknown}]
  expect: [outcome_unknown, ConnectionError, ChunkedEncodingError]
- name: or that none came
  arguments: {op: requests_error, text: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: timeout}]
  expect: [timeout, Timeout]
- name: a socket says what to use
  arguments: {op: socket}
  expect: {error: crashed, message: use context.http}
