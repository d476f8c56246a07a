name: calculator
version: 1.0.0
description: >-
  Calculate the value of an arithmetic expression. Use for sums, products, percentages, powers and
  square roots, in place of mental arithmetic. Do not use for algebra or for converting units.
tags: [math]
parameters:
  type: object
  properties:
    expression:
      type: string
      maxLength: 1000
      description: >-
        Numbers, parentheses, + - * / ^, a percent sign after a number, pi, e, and the functions
        sqrt, abs, round, floor, ceil, ln, log10, exp, sin, cos and tan (in radians).
        For example: (19.99 + 5) * 15%
  required: [expression]
returns:
  type: object
  properties:
    value: {type: number}
  required: [value]
routing:
  examples:
    - what is 15% of 240
    - work out 12 times 7 plus 3
    - how much is 1299 divided by 12
    - 帮我算一下 23 乘以 47
