- name: each tool has its own function
  tool: negate
  arguments: {n: 21}
  expect: -21
- name: a tool that the handler lacks is a crash that names it
  tool: unwritten
  expect: {error: crashed, message: unwritten}
