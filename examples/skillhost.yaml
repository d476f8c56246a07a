# Grants the shipped skills what they declare:
#   skillhost --config examples/skillhost.yaml check
skills: [../skills]

grants:
  refund_order:
    skills: [order_status]
    state: true
  weather_query:
    network: [https://geocoding-api.open-meteo.com, https://api.open-meteo.com]

max_limits: {timeout: 30s, memory: 256MiB}
journal: {keep: 30d}
