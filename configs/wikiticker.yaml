# Wikipedia edits, as in the wikiticker sample of Apache Druid's tutorial.
# Names that are SQL keywords or have capitals take double quotes in SQL.
cube: wikiticker
source:
  kafka: {brokers: [localhost:9092], topic: wikiticker}
time: time
zone: UTC
columns:
  time: timestamptz
  channel: text
  namespace: text
  page: text
  user: text
  countryIsoCode: text
  countryName: text
  regionIsoCode: text
  regionName: text
  cityName: text
  metroCode: integer
  isAnonymous: boolean
  isMinor: boolean
  isNew: boolean
  isRobot: boolean
  isUnpatrolled: boolean
  added: integer
  deleted: integer
  delta: integer
measures:
  - sum(added)
  - sum(deleted)
  - sum(delta)
  - count(distinct "user")
cuboids:
  - {grain: minute}
  - {grain: hour}
  - {grain: hour, by: [channel]}
  - {grain: day, by: [page]}
  - {grain: day, by: [countryName, cityName]}
  - {grain: day, by: [namespace, isRobot, isAnonymous, isNew]}
