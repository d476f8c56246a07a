- name: the top level sees the call's variables, and structured content is the result
  tool: get-forecast
  arguments: { city: Zürich }
  vars: &key { WEATHER_KEY: k1 }
  http:
    - url: https://api.weather.test/forecast?city=Zürich&days=1
      with_headers: { x-key: k1 }
      json: { high: 21.5 }
  expect: { high: 21.5 }
- name: isError is a message for the user
  tool: get-forecast
  arguments: { city: Atlantis }
  vars: *key
  http: [{ url: "https://api.weather.test/forecast", status: 404 }]
  expect: { error: skill_error, message: No such city. }
- name: an integer that the SDK would round is refused
  tool: get-forecast
  arguments: { city: Oslo, days: 1234567890123456789 }
  vars: *key
  expect: { error: skill_error, message: days is 1234567890123456789 }
- name: texts are joined
  tool: units
  vars: *key
  expect: "Celsius\nmillimetres"
- name: a picture comes before a structure that no schema promises
  tool: icon
  vars: *key
  expect:
    [{ type: image, mimeType: image/png, data: AAAA }, { type: text, text: '{"sky":"clear"}' }]
- name: a missing module is named
  tool: history
  vars: *key
  expect: { error: skill_error, message: "node:fs/promises.readFile is not available" }
- name: a server that exits says why
  tool: units
  vars: { WEATHER_KEY: "" }
  expect: { error: crashed, message: Set WEATHER_KEY. }
