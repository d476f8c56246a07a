name: order_status
version: 1.0.0
description: >-
  Look up an order by its id: what it holds, what it cost, and whether it has been shipped or
  delivered. Use when a customer asks where an order or parcel is. Do not use for refunds.
tags: [orders]
parameters:
  type: object
  properties:
    order_id:
      type: string
      # One spelling for each order, because the lock is named by this text.
      pattern: ^[A-Z][0-9]{4}$
      description: A capital letter and four digits, such as A1001.
  required: [order_id]
returns:
  type: object
  properties:
    order_id: {type: string}
    status: {enum: [processing, shipped, delivered, cancelled]}
    items: {type: array, items: {type: string}}
    total: {type: string, description: A decimal amount.}
    currency: {type: string}
    tracking_number: {type: [string, "null"]}
  required: [order_id, status, items, total, currency]
routing:
  examples:
    - where is my parcel
    - has my order shipped yet
    - track the delivery of my package
    - 我的订单到哪了
  not_for:
    - I want my money back
resources:
  - read: "order:{order_id}"
