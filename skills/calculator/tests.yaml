- name: multiplies before it adds
  arguments: {expression: 2 + 3 * 4}
  expect: {value: 14}
- name: hides the noise of binary fractions
  arguments: {expression: 0.1 + 0.2}
  expect: {value: 0.3}
- name: takes a percentage
  arguments: {expression: 240 * 15%}
  expect: {value: 36}
- name: refuses to divide by zero
  arguments: {expression: 1 / 0}
  expect: {error: skill_error, message: zero}
- name: needs an expression
  arguments: {}
  expect: invalid_arguments
