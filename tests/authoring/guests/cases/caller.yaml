- name: the context names the caller
  arguments: {op: context}
  user: ada
  conversation: c1
  expect: [harness, ada, c1]
- name: or says that there is none
  arguments: {op: context}
  expect: [harness, null, null]
