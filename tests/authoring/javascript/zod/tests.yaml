- name: arguments are parsed
  tool: order
  arguments: { item: " tea ", by: "2030-01-31T09:00:00Z", account: 1234567890123456789 }
  expect: { line: 1 tea by 2030, account: 1234567890123456790 }
- name: the host holds them to the schema
  tool: order
  arguments: { item: tea, count: 0, by: "2030-01-31T09:00:00Z", account: 1 }
  expect: invalid_arguments
- name: an integer that the host cannot hold is refused
  tool: order
  arguments: { item: tea, by: "2030-01-31T09:00:00Z", account: 1.0e+20 }
  expect: invalid_arguments
- name: a refinement speaks to the user
  tool: order
  arguments: { item: tea, by: "2030-01-31T09:00:00Z", account: 0 }
  expect: { error: skill_error, message: "account: there is no such account" }
- name: zod 3 transforms
  tool: split
  arguments: { list: "a,b", pair: [a, 1] }
  expect: [A, B]
- name: and its tuples hold
  tool: split
  arguments: { list: a, pair: [a, b] }
  expect: invalid_arguments
- name: a tool may take nothing
  tool: whoami
  expect: harness
- name: a tool may return content
  tool: draw
  expect: [{ type: image, mimeType: image/png }]
