- name: names the candidate, and offers the checklist
  arguments: {arguments: 2.4.0-rc.1}
  expect: {}
  expect_text: ["ready to release: 2.4.0-rc.1"]
- name: hands over the checklist
  arguments: {read_file: references/checklist.md}
  expect: {file: references/checklist.md}
