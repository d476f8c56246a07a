- name: the top level can await
  arguments: { op: top_level }
  expect: [awaited, in a loop]
- name: events and signals
  arguments: { op: events }
  expect: [1, a, AbortError, TimeoutError]
- name: Buffer
  arguments: { op: buffer }
  expect: ["w6k/Pn4=", w6k_Pn4, "é?>~", 258]
- name: crypto.subtle gives the answers of RFC 3174, 4231 and 6070
  arguments: { op: subtle }
  expect:
    - a9993e364706816aba3e25717850c26c9cd0d89d
    - 5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843
    - true
    - false
    - ea6c014dc72d6f8ccd1ed92ace1d41f0d8de8957
    - InvalidAccessError
- name: and names what it lacks
  arguments: { op: aes }
  expect: { error: crashed, message: lacks AES-GCM }
- name: streams and blobs
  arguments: { op: streams }
  expect: [A😀B, a😀b, xy]
- name: a body is what its buffer held when the request was made
  arguments: { op: reused_buffer }
  expect: [A, B]

- name: a redirect is followed
  arguments: { op: redirect }
  http:
    - &moved {
        url: "https://api.test/old",
        status: 302,
        headers: { location: "https://other.test/new" },
      }
    - { url: "https://other.test/new", times: 1 }
  expect: [200, "https://other.test/new", true]
- name: or returned
  arguments: { op: redirect, init: { redirect: manual } }
  http: [*moved]
  expect: [302, "https://api.test/old", false]
- name: or an error
  arguments: { op: redirect, init: { redirect: error } }
  http: [*moved]
  expect: { failed: outcome_unknown }
- name: one that leads nowhere does not say that nothing was sent
  arguments: { op: redirect, init: { method: POST } }
  http: [*moved, { url: "https://other.test/new", error: unreachable }]
  expect: { failed: outcome_unknown }
- name: a circle of them ends
  arguments: { op: redirect }
  http: [{ url: "https://api.test/old", status: 307, headers: { location: old }, times: 11 }]
  expect: { failed: outcome_unknown }
- name: an aborted signal sends nothing
  arguments: { op: aborted }
  expect: why
- name: a request that nobody awaits is still made
  arguments: { op: forget }
  http: [{ url: "https://api.test/", times: 1 }]
  expect: returned
  expect_state: { sent: true }
- name: more requests than can be under way take turns
  arguments: { op: many }
  http: [{ url: "https://api.test/", times: 70 }]
  expect: 70

- name: large integers are exact on every path
  arguments: { op: integers, n: 1234567890123456789, floats: [9007199254740991, 1.0e+30] }
  skills:
    calculator:
      { with_arguments: { n: 1234567890123456789 }, result: { value: 18446744073709551615 } }
  http:
    - url: https://api.test/
      with_json: { n: 1234567890123456789 }
      body: '{"id": -123456789012345678901234567890}'
  expect:
    exact: -1234567890123456789
    all:
      - bigint 1234567890123456789
      - bigint 1234567890123456790
      - number 100000000000000000000
      - bigint 18446744073709551615
      - bigint -123456789012345678901234567890
      - number 9007199254740991
      - number 1e+30
- name: one that the host would round is refused
  arguments:
    op: evaluate
    code: |
      {id: 2n ** 64n}
  expect: { error: crashed, message: "id is 18446744073709551616, past 64 bits" }
- name: half an emoji becomes U+FFFD
  arguments:
    op: evaluate
    code: |
      {["😀".slice(1)]: ["a😀".slice(0, 2), "\\ud83d😀"]}
  expect: { "\uFFFD": ["a\uFFFD", "\\ud83d😀"] }

- name: American numbers and dates need no data
  arguments:
    op: evaluate
    code: |
      [(-1234567.8915).toLocaleString("en-US"), (10n ** 20n).toLocaleString("en"),
       (1.005).toLocaleString(undefined, {maximumFractionDigits: 2}), [1e3, 2].toLocaleString("en-US"),
       (999.5).toLocaleString("en-US", {minimumFractionDigits: 2}), "é".toLocaleUpperCase("fr"),
       new Date("2030-01-02T15:04:05Z").toLocaleString("en-US", {timeZone: "UTC"})]
  expect:
    [
      "-1,234,567.892",
      "100,000,000,000,000,000,000",
      "1.01",
      "1,000,2",
      "999.50",
      É,
      "1/2/2030, 3:04:05 PM",
    ]
- name: another locale names the lack
  arguments:
    op: evaluate
    code: |
      new Date().toLocaleDateString("fr-FR", {timeZone: "Pacific/Auckland"})
  expect: { error: crashed, message: needs Intl.DateTimeFormat }
- name: so does a time zone alone
  arguments:
    op: evaluate
    code: |
      new Date().toLocaleTimeString(undefined, {timeZone: "Asia/Tokyo"})
  expect: { error: crashed, message: needs Intl.DateTimeFormat }
- name: or a currency
  arguments:
    op: evaluate
    code: |
      [5].toLocaleString("en-US", {style: "currency", currency: "USD"})
  expect: { error: crashed, message: needs Intl.NumberFormat }
- name: or an order
  arguments:
    op: evaluate
    code: |
      "ä".localeCompare("z", "sv")
  expect: { error: crashed, message: needs Intl.Collator }
- name: or the Turkish i
  arguments:
    op: evaluate
    code: |
      "i".toLocaleUpperCase("tr")
  expect: { error: crashed, message: no Intl or locale data }
- name: or Intl itself
  arguments:
    op: evaluate
    code: |
      new Intl.NumberFormat("de")
  expect: { error: crashed, message: Intl is not defined }

- name: async code from new Function settles
  arguments:
    op: evaluate
    code: |
      (async (a, {b} = {b: 2}) => {
        var a = a || 1
        await sleep(1)
        const box = {n: 3, async get() { return await this.n }}
        class C { static async ["twice"](n) { return 2 * await n } }
        const caught = await (async function () { throw arguments[0] })(4).catch((e) => e)
        return [a, b, await box.get(), caught, await C.twice(sleep(1).then(() => 3))]
      })(7)
  expect: [7, 2, 3, 4, 6]
- name: so do its generators
  arguments:
    op: evaluate
    code: |
      (async () => {
        const seen = []
        async function* inner() { try { yield 1; await sleep(1); yield 2; yield 3 } finally { seen.push("closed") } }
        async function* outer() { yield* [0]; yield* inner() }
        for await (const n of outer()) { if (n === 1) continue; seen.push(n); if (n === 2) break }
        await sleep(1)
        return seen
      })()
  expect: [0, 2, closed]
- name: and what eval and AsyncFunction make
  arguments: { op: other_evals, code: await 2 }
  expect: [42, undefined2, 3, true]
