# The clickstream cube of the demo, the load test and the benchmark.
cube: clicks
source:
  kafka: {brokers: [localhost:9092], topic: clicks}
time: ts
zone: UTC
columns:
  ts: timestamptz
  user_id: text
  event: text
  platform: text
  country: text
  city: text
  channel: text
  app_version: text
  category: text
  page: text
  campaign: text
  amount: decimal(18,2)
  latency_ms: integer
measures:
  - count(*)
  - sum(amount)
  - count(distinct user_id)
cuboids:
  - {grain: minute, by: [event]}
  - {grain: hour, by: [event, platform, country]}
  - {grain: day}
  - {grain: day, by: [event]}
  - {grain: day, by: [country]}
  - {grain: day, by: [country, city]}
  - {grain: day, by: [platform, channel, app_version]}
  - {grain: day, by: [category, page]}
  - {grain: day, by: [event, campaign]}
