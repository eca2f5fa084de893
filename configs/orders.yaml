# A shop's orders: a tour of the cube file. docs/cubes.md is the reference.
#
# A record looks like this:
#   {"id": 1001, "placed_at": "2026-03-02T09:15:00+01:00", "status": "paid",
#    "customer": {"id": 77, "born": "31/12/1990"}, "gift": false, "items": 3,
#    "address": {"country": "DE", "city": "Bonn"}, "device": {"os": "ios"},
#    "price": 59.90, "discount": 5, "weight.kg": 1.25, "store": 12,
#    "promised": "2026-03-05 18:00", "paid_ms": 1772439330000}
cube: orders
source:
  kafka:
    brokers: [localhost:9092]
    topic: orders
    start: earliest
  format: json
time: placed_at
zone: Europe/Berlin              # days start at midnight in Berlin
columns:
  order_id: {type: bigint, field: id}
  placed_at: timestamptz
  paid_at: {type: timestamptz, field: paid_ms, format: epoch_ms}
  promised: timestamp            # a wall-clock time, with no zone
  status: text
  customer_id: {type: bigint, field: customer.id, dictionary: customers}
  born: {type: date, field: customer.born, format: DD/MM/YYYY}
  country: {type: text, field: address.country}
  city: {type: text, field: address.city}
  os: {type: text, field: device.os}
  store: integer
  gift: boolean
  items: smallint
  price: decimal(12,2)
  discount: decimal(12,2)
  weight_kg: {type: double precision, field: [weight.kg]}   # a dot in the name itself
  net:
    sql: price - coalesce(discount, 0)
    type: decimal(12,2)
  size:                          # a computed column may use another
    sql: case when net >= 100 then 'large' when net >= 20 then 'medium' else 'small' end
measures:
  - sum(net)
  - avg(items)
  - min(price)
  - max(price)
  - sum(net) filter (where status = 'refunded')
  - count(paid_at)
  - count(distinct customer_id)
cuboids:
  - {grain: minute, by: [status]}
  - {grain: month, by: [store]}
  - {by: [born]}                 # no grain: one cell for each value, over all time
  - grain: day                   # a lattice: 10 of the 64 subsets
    by: [status, country, city, os, gift, size]
    combinations:
      max: 3
      mandatory: [status]
      hierarchies: [[country, city]]
      joint: [[gift, size]]
