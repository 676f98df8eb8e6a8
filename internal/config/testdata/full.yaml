listen: 127.0.0.1:10111
require_key: true
pool:
  strategy: round-robin
  switch_threshold: 70
  cache_affinity: false
  excluded_plans: [free]
  recheck: 2m
accounts:
  - id: work
    priority: 10
    max_usage_percent: 90
  - {id: paid, api_key_env: PAID_KEY, daily_budget_usd: 5.5}
providers:
  hub:
    base_url: http://127.0.0.1:11434/v1
    api: chat
    models:
      - id: big
        display_name: Big café
        context_window: 128000
        reasoning_efforts: [low, high]
        price: {input: 0.5, cached_input: 0.05, output: 2}
combos:
  daily:
    targets:
      - {provider: openai, model: gpt-6.2-sol}
      - {provider: hub, model: big, weight: 2}
    default_effort: high
limits:
  max_body: 64MiB
