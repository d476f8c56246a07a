# `skillhost test` runs these in the sandbox.
- name: greets by name
  arguments: {name: Ada}
  expect: {greeting: "Hello, Ada!"}
- name: asks whom to greet
  arguments: {name: " "}
  expect: skill_error
- name: needs a name
  arguments: {}
  expect: invalid_arguments
