# The tools that forms.test.js and finding.test.js call. They share one handler, to compile once.
permissions: { state: true, skills: [gated], filesystem: [{ write: out, as: /out }] }
limits: { timeout: 60s }
tools:
  typed:
    description: Takes parameters as pydantic writes them.
    permissions: {}
    parameters:
      $defs: { Code: { type: string }, Size: { enum: [1, 2] } }
      properties:
        zip: { anyOf: [{ type: string }, { type: "null" }], description: A postal code. }
        code: { $ref: "#/$defs/Code" }
        note: { type: string }
        title: { type: string }
        anything: {}
        count: { type: integer }
        limit: { anyOf: [{ type: integer }, { type: "null" }] }
        tags: { type: array, items: { type: string } }
        size: { anyOf: [{ $ref: "#/$defs/Size" }, { type: "null" }] }
  secretive:
    description: Takes a card.
    permissions: {}
    parameters:
      $defs:
        Secret: { type: string, x-sensitive: true }
        Token: { type: string, default: tok-4242-default }
      properties:
        card: { anyOf: [{ $ref: "#/$defs/Secret" }, { type: "null" }], examples: [4242-example] }
        payer: { type: object, properties: { name: {}, pin: { $ref: "#/$defs/Secret" } } }
        spares: { type: array, items: { $ref: "#/$defs/Secret" } }
        token: { $ref: "#/$defs/Token", x-sensitive: true }
  numbered:
    description: Has a key, since it has a permission.
    permissions: { state: true }
    parameters: { properties: { amount: { type: integer }, note: { type: string } } }
  counter: { description: Counts., permissions: { state: true, skills: [gated] } }
  gated: { description: Needs consent., permissions: {}, invocation: { approval: required } }
  painter: { description: Draws., permissions: {}, returns: content }
  search: { description: Finds., permissions: {} }
  waiter: { description: Waits for a file. }
