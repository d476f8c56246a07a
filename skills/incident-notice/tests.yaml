- name: takes an incident to be under investigation
  arguments: {service: Checkout}
  expect: {}
  expect_text: ["about **Checkout**, whose status is **investigating**"]
- name: knows only four statuses
  arguments: {service: Checkout, status: on fire}
  expect: invalid_arguments
