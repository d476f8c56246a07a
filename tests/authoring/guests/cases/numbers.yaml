- name: an integer that a double would round is exact
  arguments: {op: same, n: 1234567890123456789}
  expect: 1234567890123456789
- name: so is the least of 64 bits
  arguments: {op: same, n: -9223372036854775808}
  expect: -9223372036854775808
- name: and the greatest
  arguments: {op: same, n: 18446744073709551615}
  expect: 18446744073709551615
- name: also through state, a request and a call
  arguments: {op: relay, n: 9007199254740993, text: "https://api.test/n"}
  http: [{url: "https://api.test/n", with_json: {n: 9007199254740993}, json: {n: 9007199254740995}}]
  skills: {calculator: {with_arguments: {n: 9007199254740995}, result: {n: 9007199254740997}}}
  expect: {n: 9007199254740997}
  expect_state: {n: 9007199254740993}
