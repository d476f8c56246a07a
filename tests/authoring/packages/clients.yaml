- name: every client reaches a mock over HTTPS
  arguments: {case: outcomes, url: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", method: POST, body: paid, times: 5}]
  expect: {aiohttp: paid, requests: paid, httpx: paid, async: paid, urllib: paid}
- name: gathered requests each get their own mock
  arguments: {case: gather, url: "https://api.test"}
  http:
    - {url: "https://api.test/2", body: c}
    - {url: "https://api.test/1", body: b}
    - {url: "https://api.test/0", body: a}
  expect: [a, b, c]
- name: nothing was sent
  arguments: {case: outcomes, url: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: unreachable, times: 5}]
  expect:
    requests: ConnectionError unreachable
    httpx: ConnectError unreachable
    async: ConnectError unreachable
    aiohttp: ClientConnectorError unreachable
    urllib: URLError unreachable
- name: the answer broke off
  arguments: {case: outcomes, url: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: outcome_unknown, times: 5}]
  expect:
    requests: OutcomeUnknown outcome_unknown
    httpx: RemoteProtocolError outcome_unknown
    async: RemoteProtocolError outcome_unknown
    aiohttp: ServerDisconnectedError outcome_unknown
    urllib: RemoteDisconnected outcome_unknown
- name: none came
  arguments: {case: outcomes, url: "https://api.test/pay"}
  http: [{url: "https://api.test/pay", error: timeout, times: 5}]
  expect:
    requests: ReadTimeout timeout
    httpx: ReadTimeout timeout
    async: ReadTimeout timeout
    aiohttp: ServerTimeoutError timeout
    urllib: TimeoutError timeout
- name: a request whose redirect leads nowhere has arrived all the same
  arguments: {case: outcomes, url: "https://api.test/pay"}
  http:
    - {url: "https://api.test/pay", status: 303, headers: {location: /receipt}, times: 5}
    - {url: "https://api.test/receipt", error: unreachable, times: 5}
  expect:
    requests: OutcomeUnknown outcome_unknown
    httpx: ConnectError outcome_unknown
    async: ConnectError outcome_unknown
    aiohttp: ClientConnectorError outcome_unknown
    urllib: URLError outcome_unknown
- name: an origin that is not declared is denied
  arguments: {case: outcomes, url: "https://other.test/"}
  expect: &denied
    requests: ConnectionError permission_denied
    httpx: ConnectError permission_denied
    async: ConnectError permission_denied
    aiohttp: ClientConnectorError permission_denied
    urllib: URLError permission_denied
- name: and so is a redirect to it
  arguments: {case: outcomes, url: "https://api.test/away"}
  http: [{url: "https://api.test/away", status: 302, headers: {location: "https://other.test/"}, times: 5}]
  expect: *denied
- name: a request at build time says why it fails
  arguments: {case: build_time}
  expect: "permission_denied: a request can be made only during a call, and imports run at build time"
- name: a wait that nothing can end is a crash
  arguments: {case: deadlock}
  expect: {error: crashed, message: deadlock}
