grants:
  "*":
    network: ["${SHOP}"]
    environment: [SHOP]
    skills: [child]
    state: true
tokens:
  - {name: bot, env: BOT_TOKEN, actors: [model]}
  - {name: ops, env: OPS_TOKEN, admin: true}
