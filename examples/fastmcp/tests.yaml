- name: looks a ticket up
  tool: get_ticket
  arguments: {ticket_id: 1}
  vars: &vars {DESK_URL: "https://desk.test"}
  http:
    - url: https://desk.test/tickets/1
      json: &ticket
        {id: 1, subject: Fire, requester: a@b.test, status: open, priority: low, opened: 2030-01-07}
  expect: *ticket
- name: says when there is none
  tool: get_ticket
  arguments: {ticket_id: 9}
  vars: *vars
  http: [{url: "https://desk.test/tickets/9", status: 404}]
  expect: {error: skill_error, message: no such ticket}
- name: returns no more than the limit
  tool: search_tickets
  arguments: {text: fire, limit: 1}
  vars: *vars
  http: [{url: "https://desk.test/tickets?q=fire", json: [*ticket, *ticket]}]
  expect: [{id: 1}]
- name: opens a ticket
  tool: open_ticket
  arguments: {ticket: {subject: Fire, requester: A@B.test}}
  vars: *vars
  http:
    - url: https://desk.test/tickets
      with_json: {subject: Fire, requester: a@b.test, priority: normal}
      json: *ticket
  expect: {id: 1}
- name: passes on what a validator says
  tool: open_ticket
  arguments: {ticket: {subject: Fire, requester: nobody}}
  vars: *vars
  expect: {error: skill_error, message: "ticket.requester: Value error, it is not an email address"}
- name: refuses a status that does not exist
  tool: update_ticket
  arguments: {ticket_id: 1, changes: {status: lost}}
  vars: *vars
  expect: invalid_arguments
- name: tells a team from an agent
  tool: assign_ticket
  arguments: {ticket_id: 1, to: {kind: team, name: billing}}
  vars: *vars
  http: [{url: "https://desk.test/tickets/1/owner", with_json: {owner: team billing}, json: {}}]
  expect: Ticket 1 is now with team billing.
- name: leaves a note
  tool: reply_to_ticket
  arguments: {ticket_id: 1, message: Called them., internal: true}
  vars: *vars
  http: [{url: "https://desk.test/tickets/1/comments", with_json: {internal: true}, json: {}}]
  expect: The note is saved.
- name: closes what it can
  tool: close_tickets
  arguments: {ticket_ids: [1, 9]}
  vars: *vars
  http:
    - {method: PATCH, url: "https://desk.test/tickets/1", json: *ticket}
    - {method: PATCH, url: "https://desk.test/tickets/9", status: 404}
  expect: {closed: [1], failed: [9]}
- name: counts an empty backlog
  tool: summarize_backlog
  vars: *vars
  http: [{url: "https://desk.test/tickets?status=open", json: []}]
  expect: {total: 0, oldest: null}
- name: skips the weekend
  tool: answer_due
  arguments: {opened: "2030-01-04T16:30:00", priority: urgent, time_zone: Europe/Paris}
  vars: *vars
  expect: "2030-01-07T09:30:00+01:00"
- name: sends the PIN itself
  tool: verify_caller
  arguments: {ticket_id: 1, pin: "739104"}
  vars: *vars
  http: [{url: "https://desk.test/tickets/1/verify", with_json: {pin: "739104"}, json: {valid: true}}]
  expect: true
