# One case for each row of the table in docs/javascript.md.
- name: stripe
  arguments: { package: stripe }
  http:
    - url: https://api.stripe.com/v1/customers
      method: POST
      with_headers: { authorization: Bearer sk_test_1 }
      json: { id: cus_1 }
    - { url: "https://api.stripe.com/v1/charges", json: { data: [{ id: ch_1 }], has_more: true } }
    - {
        url: "https://api.stripe.com/v1/charges?starting_after=ch_1",
        json: { data: [{ id: ch_2 }] },
      }
    - url: https://api.stripe.com/v1/payment_intents/pi_1/confirm
      status: 402
      json: { error: { type: card_error, message: Declined. } }
  expect: [cus_1, [ch_1, ch_2], StripeCardError, evt_1]
- name: openai
  arguments: { package: openai }
  http:
    - url: https://api.openai.com/v1/chat/completions
      with_headers: { authorization: Bearer sk-1 }
      with_json: { model: whole }
      json: { choices: [{ message: { content: Hello } }] }
    - url: https://api.openai.com/v1/chat/completions
      with_json: { stream: true }
      headers: { content-type: text/event-stream }
      body: |+
        data: {"choices": [{"delta": {"content": "Hé"}}]}

        data: {"choices": [{"delta": {"content": "llo"}}]}

        data: [DONE]

    - { url: "https://api.openai.com/v1/files", method: POST, json: { id: file_1 } }
  expect: [Hello, [Hé, llo], file_1]
- name: "@anthropic-ai/sdk"
  arguments: { package: "@anthropic-ai/sdk" }
  http:
    - {
        url: "https://api.anthropic.com/v1/messages",
        status: 529,
        headers: { retry-after-ms: "1" },
      }
    - url: https://api.anthropic.com/v1/messages
      with_headers: { authorization: Bearer sk-1 }
      json: { content: [{ type: text, text: Hello }] }
  expect: Hello
- name: octokit
  arguments: { package: octokit }
  http:
    - url: https://api.github.com/repos/a/b/issues
      with_headers: { authorization: token ghp_1 }
      headers: { link: '<https://api.github.com/repositories/1/issues?page=2>; rel="next"' }
      json: [{ number: 1 }]
    - { url: "https://api.github.com/repositories/1/issues?page=2", json: [{ number: 2 }] }
    - { url: "https://api.github.com/graphql", json: { data: { viewer: { login: ada } } } }
    - { url: "https://api.github.com/repos/a/b", status: 404, json: { message: Not Found } }
  expect: [[1, 2], ada, 404]
- name: "@supabase/supabase-js"
  arguments: { package: "@supabase/supabase-js" }
  http:
    - url: https://api.test/rest/v1/orders?select=id&paid=eq.true
      with_headers: { apikey: anon }
      json: [{ id: 1 }]
  expect: [{ id: 1 }]
- name: axios
  arguments: { package: axios }
  http:
    - { url: "https://api.test/orders?q=é", method: POST, with_json: { a: 1 }, json: { id: 1 } }
    - { url: "https://api.test/gone", status: 410 }
  expect: [{ id: 1 }, 410]
- name: ky
  arguments: { package: ky }
  http:
    - { url: "https://api.test/orders", method: POST, with_json: { a: 1 }, json: { id: 1 } }
    - { url: "https://api.test/flaky", status: 500 }
    - { url: "https://api.test/flaky", body: at last }
  expect: [{ id: 1 }, at last]
- name: graphql-request
  arguments: { package: graphql-request }
  http:
    - url: https://api.test/graphql
      with_json: { operationName: A, variables: { id: 1 } }
      json: { data: { a: found } }
  expect: { a: found }
- name: aws4fetch
  arguments: { package: aws4fetch }
  http: [{ url: "https://api.test/", with_headers: { x-amz-date: 20150830T123600Z } }]
  expect: [5d672d79c15b13162d9279b0855cfba6789a8edb4c82c400e06b5924a6f2b5d7, 200]
- name: jose
  arguments: { package: jose }
  expect: [ada, ERR_JWS_SIGNATURE_VERIFICATION_FAILED]
- name: zod
  arguments: { package: zod }
  expect: [{ email: a@b.co, count: 1 }, [email]]
- name: date-fns
  arguments: { package: date-fns }
  expect: lundi 4 février 2030
- name: dayjs
  arguments: { package: dayjs }
  expect: Thu 28 Feb 2030
- name: luxon
  arguments: { package: luxon }
  expect: { error: crashed, message: Intl is not defined }
- name: yaml
  arguments: { package: yaml }
  expect: "a:\n  - 1\nb: é\n"
- name: cheerio
  arguments: { package: cheerio }
  expect: b & c
