# What a handler does in every language.
- name: arguments and results are JSON in any script
  arguments:
    unknown: [{"]": "}\",:"}, [], {}]
    op: echo
    text: &text "退款 \"é\" \\ \n\t\u0001 😀"
    nested: {list: [1, -2.5e3]}
    flag: true
  expect: {text: *text, number: -2500, flag: true}
- name: a failure is a message for the user
  arguments: {op: fail, text: 没有 "this"}
  expect: {error: skill_error, message: 没有 "this"}
- name: a fault is a crash, with its cause
  arguments: {op: crash, text: out of cheese}
  expect: {error: crashed, message: out of cheese}
- name: the heap grows
  arguments: {op: allocate}
  expect: 20971520
- name: a declared variable is there
  arguments: {op: env, text: GREETING}
  vars: {GREETING: 你好}
  expect: 你好
- name: no other variable is
  arguments: {op: env, text: PATH}
  vars: {GREETING: 你好}
  expect: null
- name: the clock is the call's, not the build's
  arguments: {op: now}
  now: 2033-05-18T03:33:20Z
  expect: 2000000000
