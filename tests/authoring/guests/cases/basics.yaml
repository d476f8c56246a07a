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
