name: child
version: 1.0.0
description: Counts each user's receipts.
parameters:
  type: object
  properties:
    steps:
      default:
        - {op: count_state, key: receipts, scope: user}
permissions:
  state: true
