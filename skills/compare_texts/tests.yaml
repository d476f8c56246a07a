- name: finds the word that changed, and its line
  arguments: {before: "Terms.\nPay within 30 days.", after: "Terms.\nPay within 14 days."}
  expect: {identical: false, changes: [{line: 2, removed: "30", added: "14"}]}
- name: compares Chinese by character
  arguments: {before: 七天内可以退款, after: 三天内可以退款}
  expect: {changes: [{removed: 七, added: 三}]}
- name: compares by line
  arguments: {before: "a\nb\nc\n", after: "a\nc\nd\n", by: line}
  expect:
    changes:
      - {line: 2, removed: "b\n", added: ""}
      - {line: 3, removed: "", added: "d\n"}
- name: pays no heed to line endings
  arguments: {before: "a\r\nb", after: "a\nb"}
  expect: {identical: true, changes: []}
