name: probe
version: 1.0.0
description: Pays the shop, and counts its payments.
parameters:
  type: object
  properties:
    amount: {type: integer}
    currency: {type: string, default: USD}
    card: {type: string, x-sensitive: true}
    steps:
      default:
        - {op: http, method: POST, url: "<env:SHOP>/pay", body: "<arg:amount> <arg:currency>", must: true}
        - {op: sleep, ms: 60000, if: hang}
        - {op: fail, message: The card was declined., if: decline}
        - {op: call, skill: child, idempotency_key: receipt, must: true, if: receipt}
        - {op: count_state, key: payments}
  required: [amount]
permissions:
  network: ["${SHOP}"]
  environment: [SHOP]
  skills: [child]
  state: true
limits: {timeout: 60s}
