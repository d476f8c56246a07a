# In the languages that build for the `skill` world.
- name: the context names the caller
  arguments: {op: context}
  user: ada
  conversation: c1
  expect: [harness, ada, c1]
- name: or says that there is none
  arguments: {op: context}
  expect: [harness, null, null]
- name: a request has its query, headers and JSON, and any status is a response
  arguments: {op: http, text: "https://api.test/orders?page=2"}
  http:
    - &orders
      url: https://api.test/orders?page=2&q=é %26
      method: POST
      with_headers: {x-ask: "1"}
      with_json: {a: 1}
      times: 1
      status: 404
      headers: {X-Tell: told}
      json: {b: 退款}
  expect: &reply [404, told, {b: 退款}]
- name: a refusal can be caught
  arguments: {op: http, text: "https://other.test/"}
  expect: {caught: permission_denied}
- name: a request that was never sent says so
  arguments: {op: http, text: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: unreachable}]
  expect: {caught: unreachable}
- name: so does one that may have arrived
  arguments: {op: http, text: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: outcome_unknown}]
  expect: {caught: outcome_unknown}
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
