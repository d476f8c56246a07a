- name: names the failure that it was given
  arguments: {arguments: job 412 on main}
  expect: {}
  expect_text: ["this failure: job 412 on main"]
