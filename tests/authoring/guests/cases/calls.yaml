- name: another skill can be called
  arguments: {op: call, text: 1 + 1}
  skills: {calculator: {with_arguments: {expression: 1 + 1}, result: {value: 2}}}
  expect: {value: 2}
- name: its result is held to the expected schema
  arguments: {op: call, text: 1 + 1}
  skills: {calculator: {result: {}}}
  expect: {error: crashed, message: invalid_output}
- name: its message for the user is passed on
  arguments: {op: call, text: 1 / 0}
  skills: {calculator: {error: skill_error, message: Not by zero.}}
  expect: {error: skill_error, message: Not by zero.}
