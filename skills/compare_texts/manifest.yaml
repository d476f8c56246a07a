name: compare_texts
version: 1.0.0
description: >-
  Compare two versions of a text and list exactly what was added and removed, by word or by line.
  Use to find the differences between two drafts, contracts or configuration files.
tags: [text]
parameters:
  type: object
  properties:
    before: {type: string, maxLength: 100000}
    after: {type: string, maxLength: 100000}
    by: {enum: [word, line], default: word}
  required: [before, after]
returns:
  type: object
  properties:
    identical: {type: boolean}
    changes: {type: array}
  required: [identical, changes]
routing:
  examples:
    - what changed between these two drafts
    - show me a diff of the old and the new wording
