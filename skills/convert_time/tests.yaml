- name: crosses midnight, in the weeks when only one side has changed its clocks
  arguments: {time: "2030-03-15 15:00", from_zone: new york, to_zones: [Europe/London, Tokyo]}
  expect:
    times:
      - {zone: Europe/London, time: "2030-03-15T19:00+00:00", weekday: Friday}
      - {zone: Asia/Tokyo, time: "2030-03-16T04:00+09:00", weekday: Saturday}
- name: tells the time now
  arguments: {to_zones: [Asia/Kathmandu]}
  now: 2030-01-01T00:00:00Z
  expect: {times: [{time: "2030-01-01T05:45+05:45"}]}
- name: refuses a time that the clocks skip
  arguments: {time: "2030-03-31 02:30", from_zone: Paris, to_zones: [UTC]}
  expect: {error: skill_error, message: does not exist}
- name: asks about a time that happens twice
  arguments: {time: "2030-10-27 02:30", from_zone: Paris, to_zones: [UTC]}
  expect: {error: skill_error, message: happens twice}
- name: suggests a zone
  arguments: {to_zones: [Europe/Lisbonn]}
  expect: {error: skill_error, message: Europe/Lisbon?}
