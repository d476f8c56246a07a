- name: each kind of block is one that the host takes
  tool: draw
  arguments: {text: a b退}
  expect:
    - {type: text, text: a b退}
    - {type: image, data: iVBORw==, mimeType: image/png}
    - {type: audio, data: //sA, mimeType: audio/mpeg}
    - type: resource
      resource: {uri: "file:///a%20b%E9%80%80", mimeType: application/zip, blob: AP8=}
