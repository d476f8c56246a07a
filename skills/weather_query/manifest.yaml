name: weather_query
version: 1.0.0
description: >-
  查询城市的当前天气和未来几天的天气预报。Get the current weather and the forecast for a city:
  temperature, rain, snow and wind, for up to 7 days. Do not use for past weather or climate.
tags: [weather]
parameters:
  type: object
  properties:
    city:
      type: string
      minLength: 1
      maxLength: 100
      description: 城市名称。The city's name alone, such as Lisbon or 北京.
    country:
      type: string
      pattern: ^[A-Za-z]{2}$
      description: A two-letter country code, to choose among cities of one name.
    days:
      type: integer
      minimum: 1
      maximum: 7
      default: 1
      x-clamp: true
      description: 预报天数。How many days to forecast, starting with today.
  required: [city]
returns:
  type: object
  required: [city, current, forecast]
routing:
  examples:
    - will it rain tomorrow
    - how hot or cold is it outside
    - do I need an umbrella this weekend
    - 明天会下雨吗
    - 今天气温多少度
permissions:
  network:
    - https://geocoding-api.open-meteo.com
    - https://api.open-meteo.com
