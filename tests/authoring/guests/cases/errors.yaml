- name: a failure is a message for the user
  arguments: {op: fail, text: 没有 "this"}
  expect: {error: skill_error, message: 没有 "this"}
- name: a fault is a crash, with its cause
  arguments: {op: crash, text: out of cheese}
  expect: {error: crashed, message: out of cheese}
