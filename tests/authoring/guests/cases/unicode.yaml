- name: arguments and results are JSON in any script
  arguments:
    unknown: [{"]": "}\",:"}, [], {}]
    op: echo
    text: &text "退款 \"é\" \\ \n\t\u0001 😀"
    nested: {list: [1, -2.5e3]}
    flag: true
  expect: {text: *text, number: -2500, flag: true}
- name: a result that is cut within an emoji gets U+FFFD
  arguments: {op: cut, text: ab😀}
  expect: "ab\uFFFD"
