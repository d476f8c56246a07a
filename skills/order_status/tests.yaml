- name: finds an order on its way
  arguments: {order_id: A1002}
  expect: {status: shipped, items: [Desk lamp], tracking_number: TRK-48211502}
- name: says when there is no such order
  arguments: {order_id: Z9999}
  expect: {error: skill_error, message: no order Z9999}
- name: takes one spelling of an id
  arguments: {order_id: a1002}
  expect: invalid_arguments
