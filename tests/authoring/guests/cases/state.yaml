- name: state is JSON
  arguments: {op: state}
  state: {a/old: 1, a/kept: 2, b: 3, count: 41}
  expect: [{n: 1}, null, [a/kept, a/new]]
  expect_state: {count: 42, a/old: null}
- name: a user's state is apart from the skill's
  arguments: {op: user_state}
  user: ada
  state: {n: 10}
  expect: 1
  expect_user_state: {n: 1}
- name: and needs a user
  arguments: {op: user_state}
  expect: {caught: no_user}
