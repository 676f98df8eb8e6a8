listen: 0.0.0.0:10110
pool: {use_codex_login: false}
client_keys:
  - {name: team, key_env: TEAM_KEY}
cluster: {redis_url: "redis://valkey:6379"}
