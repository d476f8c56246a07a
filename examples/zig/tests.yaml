- name: greets and counts
  arguments: {name: Ada}
  state: {visits: 41}
  expect: {greeting: "Hello, Ada!", visitor: 42}
- name: asks whom to greet
  arguments: {name: " "}
  expect: skill_error
