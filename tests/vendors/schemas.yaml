# Schemas that some reader refuses or misreads as they are written. Each is both the `parameters`
# and the `returns` of a tool that answers with its arguments, and `value` fits it.

escapes:
  schema:
    type: object
    properties:
      zip: {type: string, pattern: '^\d{5}\-\d{4}$'}
      file: {type: string, pattern: '^[\w-.]+$'}
      tag: {type: string, pattern: '^(?<kind>[a-z]+)\:{[^]*}$'}
      name: {type: string, pattern: '^\p{L}{1,300}$'}
      secret: {type: string, pattern: '^(?=.*\d)(.)\1'}
      flags: {type: string, pattern: '(?i)^ab$'}
      sign: {type: string, pattern: '^\W$'}
  value: {zip: 12345-6789, file: a-b.c, tag: "a:{b}", name: Zoë, secret: aa1, flags: AB, sign: é}
keys:
  schema:
    type: object
    properties:
      plain: {patternProperties: {'^x\-': {type: integer}}, additionalProperties: false}
      any_script: {patternProperties: {'^\p{L}+$': {type: integer}}, additionalProperties: false}
  value: {plain: {x-a: 1}, any_script: {é: 1}}
draft_7:
  schema:
    $schema: http://json-schema.org/draft-07/schema#
    type: object
    definitions: {word: {type: string}}
    properties:
      pair: {type: array, items: [{type: number}, {type: string}], additionalItems: false}
      second: {$ref: "#/properties/pair/items/1"}
      word: {$ref: "#/definitions/word", maxLength: 1}
    dependencies: {pair: [second]}
  value: {pair: [1, a], second: b, word: long}
draft_4:
  schema:
    $schema: http://json-schema.org/draft-04/schema#
    id: https://example.com/old
    type: object
    properties: {amount: {type: number, minimum: 0, exclusiveMinimum: true}}
  value: {amount: 1}
tuple:
  schema:
    type: object
    properties:
      closed: {type: array, prefixItems: [{type: number}], items: false}
      open: {type: array, prefixItems: [{type: number}], items: {type: string}}
      bare: {type: [array, "null"]}
      some: {type: array, contains: {type: string}, minContains: 0}
  value: {closed: [1], open: [1, a], bare: [], some: [1]}
choice:
  schema:
    type: object
    oneOf:
      - {properties: {by: {const: mail}, to: {type: string}}, required: [by]}
      - {properties: {by: {const: fax}, cc: {$ref: "#/oneOf/0/properties/to"}}, required: [by]}
  value: {by: fax, cc: a}
same_id_a:
  schema: {$id: "https://example.com/same", type: object, required: [a]}
  value: {a: 1}
same_id_b:
  schema: {$id: "https://example.com/same", type: object, required: [b]}
  value: {b: 1}
openapi:
  schema:
    type: object
    components: {schemas: {Pet: {type: object, id: pet, properties: {name: {type: string, nullable: true}}}}}
    x-shared: {count: {type: integer, format: int32}}
    properties:
      pet: {$ref: "#/components/schemas/Pet"}
      other: {allOf: [{$ref: "#/components/schemas/Pet"}], nullable: true}
      size: {type: string, enum: [s, m], nullable: true}
      count: {$ref: "#/x-shared/count", description: How many.}
  value: {pet: {name: null}, other: null, size: null, count: 5000000000}
verdicts:
  schema:
    type: object
    properties:
      price: {type: number, multipleOf: 0.01}
      to: {type: string, format: email}
      when: {oneOf: [{format: date}, {format: date-time}]}
      other: {not: {$ref: "#/$defs/letters"}}
      anything: true
      never: {enum: []}
    $defs: {letters: {type: string, pattern: '^\p{L}+$'}}
  value: {price: 0.07, to: root@localhost, when: "2026-01-31", other: "1", anything: 1}
names:
  schema:
    type: object
    properties: {"filter[id]": {type: string}, $top: {type: integer}, città: {type: string}}
    required: [$top]
    additionalProperties: false
  value: {"filter[id]": a, $top: 1, città: Roma}
headers:
  schema:
    type: object
    properties:
      list: {type: array, x-mcp-header: List}
      region: {type: string, x-mcp-header: Region}
      again: {type: string, x-mcp-header: region}
  value: {list: [], region: eu}
