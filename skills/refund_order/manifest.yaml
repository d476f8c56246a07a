name: refund_order
version: 1.0.0
description: >-
  Refund a delivered order in full. Use when a customer wants their money back for an order that has
  arrived. Do not use to track a parcel or to cancel an order.
tags: [orders]
parameters:
  type: object
  properties:
    order_id:
      type: string
      # One spelling for each order, because the lock is named by this text.
      pattern: ^[A-Z][0-9]{4}$
      description: A capital letter and four digits, such as A1001.
    reason:
      type: string
      maxLength: 500
      description: Why the customer wants a refund.
  required: [order_id]
returns:
  type: object
  properties:
    order_id: {type: string}
    status: {enum: [refunded, already_refunded]}
    amount: {type: string, description: A decimal amount.}
    currency: {type: string}
  required: [order_id, status, amount, currency]
routing:
  examples:
    - I want my money back
    - the item arrived broken and I would like to return it
    - 我要退款
  not_for:
    - where is my parcel
permissions:
  skills: [order_status]
  state: true
resources:
  - "order:{order_id}"
