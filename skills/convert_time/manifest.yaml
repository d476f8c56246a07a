name: convert_time
version: 1.0.0
description: >-
  Convert a date and time from one time zone to others, with daylight saving. Use to tell what time
  it is somewhere now, or when a meeting starts for people in other time zones.
tags: [time]
parameters:
  type: object
  properties:
    to_zones:
      type: array
      items: {type: string}
      minItems: 1
      maxItems: 50
      description: IANA names such as Asia/Tokyo, or their cities, such as Tokyo.
    time:
      type: string
      description: An ISO 8601 date and time, such as 2030-03-31 09:00. Leave it out for now.
    from_zone:
      type: string
      description: The zone that `time` is in, unless it has an offset.
  required: [to_zones]
returns:
  type: object
  properties:
    times: {type: array}
  required: [times]
routing:
  examples:
    - what time is it in Tokyo
    - when is 3pm New York time in London
    - 纽约现在几点
