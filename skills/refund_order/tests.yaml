- name: refunds a delivered order, and records it
  arguments: {order_id: A1001, reason: It leaks.}
  skills:
    order_status:
      result: {status: delivered, total: "59.90", currency: USD}
  expect: {status: refunded, amount: "59.90", currency: USD}
  expect_state:
    refund/A1001: {amount: "59.90", reason: It leaks.}
- name: pays only once
  arguments: {order_id: A1001}
  state:
    refund/A1001: {amount: "59.90", currency: USD}
  expect: {status: already_refunded, amount: "59.90"}
- name: waits for delivery
  arguments: {order_id: A1002}
  skills:
    order_status:
      result: {status: shipped, total: "34.00", currency: USD}
  expect: {error: skill_error, message: is shipped}
  expect_state:
    refund/A1002: null
- name: passes on that there is no such order
  arguments: {order_id: Z9999}
  skills:
    order_status: {error: skill_error, message: There is no order Z9999.}
  expect: {error: skill_error, message: no order Z9999}
