name: other
version: 1.0.0
description: Pays the shop, with a person's consent.
parameters:
  type: object
  properties:
    amount: {type: integer}
    currency: {type: string, default: USD}
    steps:
      default:
        - {op: http, method: POST, url: "<env:SHOP>/pay", body: "<arg:amount> <arg:currency>", must: true}
        - {op: echo, value: paid}
  required: [amount]
invocation:
  approval: required
permissions:
  network: ["${SHOP}"]
  environment: [SHOP]
limits: {timeout: 60s}
