name: greet_visitor
version: 0.1.0
description: Greet a person by name, and say how many have been greeted.
parameters:
  type: object
  properties:
    name: {type: string, description: Whom to greet.}
  required: [name]
permissions:
  state: true
