# The replies have the shape of Open-Meteo's, with made-up figures.
- name: forecasts for a city named in Chinese
  arguments: {city: 北京, days: 2}
  http:
    - &beijing
      url: https://geocoding-api.open-meteo.com/v1/search?name=北京&language=zh
      json:
        results:
          - {id: 1816670, name: 北京, latitude: 39.9075, longitude: 116.39723, country: 中国}
        generationtime_ms: 0.6
    - url: https://api.open-meteo.com/v1/forecast?latitude=39.9075&forecast_days=2
      json: &forecast
        timezone: Asia/Shanghai
        current:
          time: 2026-04-02T14:00
          interval: 900
          temperature_2m: 18.4
          relative_humidity_2m: 31
          wind_speed_10m: 11.2
          weather_code: 2
        daily:
          time: [2026-04-02, 2026-04-03]
          weather_code: [2, 61]
          temperature_2m_min: [7.1, 9.0]
          temperature_2m_max: [19.3, 14.8]
          precipitation_probability_max: [5, null]
  expect:
    city: 北京
    country: 中国
    current: {temperature_c: 18.4, conditions: partly cloudy}
    forecast:
      - {date: 2026-04-02, max_c: 19.3, precipitation_chance_percent: 5}
      - {date: 2026-04-03, conditions: rain, precipitation_chance_percent: null}
- name: looks a week ahead at most
  arguments: {city: 北京, country: cn, days: 30}
  http:
    - url: https://geocoding-api.open-meteo.com/v1/search?countryCode=CN
      json: {results: [{name: 北京, latitude: 39.9075, longitude: 116.39723}]}
    - url: https://api.open-meteo.com/v1/forecast?forecast_days=7
      json: *forecast
  expect: {city: 北京}
- name: finds a city whose namesake elsewhere is larger
  arguments: {city: Paris, country: US}
  http:
    # The one best match is in France, and the filter then leaves nothing.
    - url: https://geocoding-api.open-meteo.com/v1/search?name=Paris&countryCode=US&count=1
      json: {generationtime_ms: 0.5}
      times: 0
    - url: https://geocoding-api.open-meteo.com/v1/search?name=Paris&countryCode=US&count=100
      json:
        results:
          - {name: Paris, admin1: Texas, latitude: 33.66094, longitude: -95.55551}
          - {name: Paris, admin1: Tennessee, latitude: 36.302, longitude: -88.32671}
    - {url: "https://api.open-meteo.com/v1/forecast?latitude=33.66094", json: *forecast}
  expect: {city: Paris, region: Texas}
- name: finds a place on the prime meridian, whose longitude is left out
  arguments: {city: Peacehaven}
  http:
    - url: https://geocoding-api.open-meteo.com/v1/search?name=Peacehaven
      json: {results: [{name: Peacehaven, latitude: 50.8}]}
    - {url: "https://api.open-meteo.com/v1/forecast?latitude=50.8", json: *forecast}
  expect: {city: Peacehaven}
- name: says when it knows no such city
  arguments: {city: Nowhereville}
  http:
    - url: https://geocoding-api.open-meteo.com/v1/search?language=en
      json: {generationtime_ms: 0.4}
  expect: {error: skill_error, message: Nowhereville}
- name: says when the service is down
  arguments: {city: 北京}
  http:
    - *beijing
    - {url: "https://api.open-meteo.com/v1/forecast", status: 503}
  expect: {error: skill_error, message: not answering}
- name: says when the service is out of reach
  arguments: {city: Lisbon}
  http:
    - {url: "https://geocoding-api.open-meteo.com/v1/search", error: unreachable}
  expect: {error: skill_error, message: not answering}
