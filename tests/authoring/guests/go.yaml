- name: a clone of the default transport works too
  arguments: {op: clone, text: "https://api.test/orders?page=2"}
  http: [*orders]
  expect: *reply
- name: one that is made from scratch says what it needs
  arguments: {op: unconnected, text: "https://api.test/"}
  expect: {error: crashed, message: pass this transport to Connect}
