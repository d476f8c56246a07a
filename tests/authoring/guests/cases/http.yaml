- name: a request has its query, headers and JSON, and any status is a response
  arguments: {op: http, text: "https://api.test/orders?page=2"}
  http:
    - &orders
      url: https://api.test/orders?page=2&q=é %26
      method: POST
      with_headers: {x-ask: "1"}
      with_json: {a: 1}
      times: 1
      status: 404
      headers: {X-Tell: told}
      json: {b: 退款}
  expect: &reply [404, told, {b: 退款}]
- name: a refusal can be caught
  arguments: {op: http, text: "https://other.test/"}
  expect: {caught: permission_denied}
- name: a request that was never sent says so
  arguments: {op: http, text: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: unreachable}]
  expect: {caught: unreachable}
- name: so does one that may have arrived
  arguments: {op: http, text: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: outcome_unknown}]
  expect: {caught: outcome_unknown}
