-- One query to a line, about the tables of sqltest.New(0). Their rows may come in any order.

-- Names and stars.
SELECT * FROM profiles JOIN orders USING (user_id, account)
SELECT * FROM profiles NATURAL FULL JOIN orders
SELECT * FROM shops NATURAL JOIN (VALUES (1), (2)) v
SELECT shop, count(*), pg.n FROM shops FULL JOIN events USING (shop), (SELECT 1 AS n) pg GROUP BY shop, 3
SELECT user_id, count(*) FROM profiles a FULL JOIN profiles b USING (user_id) FULL JOIN orders USING (user_id) GROUP BY user_id
SELECT j.* FROM (shops a RIGHT JOIN shops b USING (kind)) j(k, s)
SELECT s.*, * FROM shops s
SELECT (SELECT 1), (SELECT max(shop) FROM shops), EXISTS (SELECT), ARRAY(SELECT 1 WHERE false), 1 IN (SELECT 1), (VALUES (2))
SELECT FROM shops UNION SELECT FROM events
SELECT FROM shops EXCEPT ALL SELECT FROM shops WHERE shop > 1
TABLE shops
SELECT count(s) FROM shops s
WITH shops(a) AS (SELECT shop + 1 FROM shops), b AS (TABLE shops) SELECT * FROM b JOIN shops USING (a)
WITH RECURSIVE a AS (SELECT 1 AS x) SELECT * FROM a
SELECT g FROM generate_series(1, 3) g ORDER BY g
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['a']) u

-- Types of set operations and VALUES.
SELECT NULL UNION SELECT 1 UNION SELECT 2.5
SELECT '2024-01-01' UNION SELECT day FROM profiles UNION ALL SELECT opened FROM shops
SELECT shop FROM shops INTERSECT SELECT score FROM events
SELECT account FROM profiles EXCEPT SELECT account FROM events
SELECT account FROM events EXCEPT SELECT account FROM profiles
SELECT amount FROM events INTERSECT SELECT amount FROM orders
VALUES (1, NULL), (2.50, 'x'), ('3', NULL) ORDER BY 1 DESC LIMIT 2
SELECT ARRAY[shop] FROM shops INTERSECT SELECT ARRAY[weight::smallint] FROM shops
SELECT shop FROM shops WHERE NULL IN (SELECT shop FROM shops) OR '1' IN (SELECT shop FROM shops)

-- Subqueries with one row, or none, or too many.
SELECT shop, (SELECT count(*) FROM events e WHERE e.shop = s.shop + 3), (SELECT count(*) + s.weight FROM events e WHERE e.kind = s.kind HAVING count(*) > 40) FROM shops s
SELECT user_id, (SELECT max(tier) FROM profiles p WHERE p.user_id = o.user_id GROUP BY user_id) FROM orders o
SELECT (SELECT shop FROM shops)
SELECT (SELECT e.shop FROM events e WHERE e.kind = s.kind) FROM shops s
SELECT (SELECT shop FROM shops) FROM shops WHERE weight > 100
SELECT CASE WHEN weight > 100 THEN (SELECT shop FROM shops) END FROM shops
SELECT CASE WHEN weight > 100 THEN (SELECT e.shop FROM events e WHERE e.kind = s.kind) END FROM shops s
SELECT kind, (SELECT s.kind), (SELECT (SELECT s.shop + 1)) FROM shops s
SELECT count(*) FROM events WHERE ts > (SELECT max(ts) FROM events) - interval '1 day'
SELECT * FROM shops WHERE (shop, weight) = (SELECT min(shop), min(weight) FROM shops)
SELECT * FROM shops ORDER BY 1, 2, 3, 4 LIMIT (SELECT 2)
SELECT kind, (SELECT count(*) FROM shops s WHERE s.shop < max(e.shop)) FROM events e GROUP BY kind
SELECT kind, ARRAY(SELECT DISTINCT shop FROM events e WHERE e.kind = s.kind ORDER BY 1 DESC) FROM shops s
SELECT shop FROM shops s WHERE shop = ANY (ARRAY(SELECT items FROM events WHERE kind = s.kind))
SELECT kind LIKE ANY (SELECT kind || '%' FROM shops), count(*) FROM events GROUP BY 1

-- Grouping.
SELECT kind, shop, count(*) FROM events GROUP BY CUBE (1, 2) ORDER BY GROUPING(shop) DESC, count(*) DESC, kind, shop LIMIT 9
SELECT a, b, GROUPING(a, b) FROM (SELECT shop AS a, shop AS b FROM shops) t GROUP BY ROLLUP (a, b)
SELECT count(*) FROM events WHERE user_id NOT IN (SELECT user_id FROM profiles WHERE user_id > '') OR user_id > ANY (SELECT kind FROM shops)
SELECT user_id IN (SELECT user_id FROM profiles), count(*) FROM events GROUP BY 1
SELECT user_id IN (SELECT user_id FROM profiles), count(*) FROM events GROUP BY user_id IN (SELECT user_id FROM profiles)
SELECT (SELECT max(weight) FROM shops s WHERE s.shop = e.shop), count(*) FROM events e GROUP BY (SELECT max(weight) FROM shops s WHERE s.shop = e.shop)
SELECT DISTINCT (SELECT max(weight) FROM shops s WHERE s.shop = e.shop) FROM events e ORDER BY (SELECT max(weight) FROM shops s WHERE s.shop = e.shop)
SELECT 'all' AS k, kind, count(*) FROM events GROUP BY ROLLUP (1, 2)
SELECT count(*), sum(amount) FROM events WHERE false GROUP BY GROUPING SETS ((), (), (kind))
SELECT 1 FROM events WHERE shop > 100 GROUP BY ()
SELECT 1 FROM events HAVING true
SELECT kind, shop, GROUPING(kind, shop), count(DISTINCT user_id) FROM events GROUP BY CUBE (kind, shop) HAVING kind IS NULL OR GROUPING(shop) = 1
SELECT kind, rank() OVER (PARTITION BY GROUPING(kind) ORDER BY count(*)), (SELECT count(*) FROM shops s WHERE s.kind = e.kind) FROM events e GROUP BY ROLLUP (kind)
SELECT bulk AND shop > 1 AND count(*) > 9 FROM events GROUP BY bulk AND shop > 1
SELECT shop + 1, items FROM events GROUP BY shop
SELECT DISTINCT ON (kind) kind, ts FROM events ORDER BY kind, ts DESC
SELECT DISTINCT count(*) > 50, generate_series(1, 2) FROM events GROUP BY kind

-- A filter keeps bad values from what is above it.
SELECT sum(1 / zero) FROM (SELECT count(*) - count(*) AS zero FROM shops) t JOIN events ON shop > 100
SELECT sum(shop / (SELECT count(*) FROM shops WHERE shop > 100)), sum(1 / (SELECT 0)) FROM events JOIN shops USING (shop) WHERE items > 100
SELECT 10 / shop FROM (SELECT shop FROM events WHERE shop <> 0) t WHERE 10 / shop > 2
SELECT count(*) FROM (SELECT DISTINCT shop FROM events WHERE shop <> 0) t WHERE 10 / shop > 2
SELECT sum(100 / e.shop), count(DISTINCT user_id) FROM events e JOIN (VALUES (1), (2)) v(shop) USING (shop)
SELECT count(DISTINCT user_id) FILTER (WHERE 10 / shop > 2) FROM events WHERE shop <> 0
SELECT count(*) FROM (SELECT DISTINCT user_id, shop FROM events WHERE user_id ~ '^u[0-9]+$') t WHERE substr(user_id, 2)::int > 3
SELECT count(*) FROM (SELECT DISTINCT user_id, shop FROM events) t WHERE CASE WHEN user_id IS NULL THEN false ELSE 1 / (shop + 5) = 0 END
SELECT kind, sum(amount) / count(*) FILTER (WHERE shop = 4) FROM events GROUP BY kind HAVING count(*) FILTER (WHERE shop = 4) > 0

-- Equal values that are spelled differently.
SELECT count(*) FROM (SELECT score * 0 AS z FROM events) a JOIN (VALUES (0::float8), ('NaN')) b(z) USING (z)
SELECT x, (SELECT x::text FROM shops LIMIT 1) FROM (VALUES (1.0), (1.00), (1)) v(x)
SELECT x, (SELECT x + 0 FROM shops WHERE shop <= x LIMIT 1) FROM (VALUES (1.0), (1.00), (1)) v(x)
SELECT x, (SELECT count(*) FROM events WHERE amount = x) FROM (VALUES (1.0), (1.000), (1)) v(x)
SELECT DISTINCT k, x FROM (VALUES (1, 1.0), (2, 1.00), (3, 1)) v(k, x)
SELECT i, (SELECT '2024-01-31'::date + i FROM shops LIMIT 1) FROM (VALUES (interval '1 month'), ('30 days')) v(i)

-- Plans that look alike but are not.
SELECT (SELECT count(*) FROM (SELECT DISTINCT a.shop FROM shops a, shops b WHERE a.weight < b.shop) t), s.* FROM (SELECT DISTINCT b.shop FROM shops a, shops b WHERE a.weight < b.shop) s
SELECT sum(x) FROM (VALUES (1), (2)) a(x) UNION ALL SELECT sum(x) FROM (VALUES (1), (3)) a(x)
SELECT max(ts::date) FROM events UNION ALL SELECT max((ts AT TIME ZONE 'Asia/Tokyo')::date) FROM events

-- What analysts ask.
SELECT d::date, count(DISTINCT user_id) FILTER (WHERE ts::date = d::date), count(DISTINCT user_id) FROM generate_series(date '2011-12-25', date '2012-01-05', interval '1 day') d LEFT JOIN events ON ts::date BETWEEN d::date - 6 AND d::date GROUP BY 1
WITH c AS (SELECT DISTINCT date_trunc('week', ts)::date AS w, user_id FROM events WHERE kind = 'cart'), a AS (SELECT DISTINCT date_trunc('week', ts)::date AS w, user_id FROM events) SELECT c.w, (a.w - c.w) / 7, count(*) FROM c JOIN a ON a.user_id = c.user_id AND a.w >= c.w GROUP BY 1, 2
WITH f AS (SELECT user_id, min(ts::date) AS first FROM events GROUP BY 1) SELECT ts::date, count(DISTINCT user_id) FILTER (WHERE first = ts::date), count(DISTINCT user_id) FILTER (WHERE first < ts::date) FROM events JOIN f USING (user_id) GROUP BY 1
WITH u AS (SELECT user_id, bool_or(kind = 'view') v, bool_or(kind = 'buy') b FROM events GROUP BY 1) SELECT count(*) FILTER (WHERE v), count(*) FILTER (WHERE v AND NOT b), count(user_id) FROM u
SELECT days, count(*) FROM (SELECT account, count(DISTINCT ts::date) AS days FROM events GROUP BY 1) t GROUP BY 1
WITH d AS (SELECT DISTINCT ts::date AS d, user_id FROM events) SELECT coalesce(a.d, b.d + 1), count(a.user_id), count(b.user_id), count(*) FILTER (WHERE a.user_id IS NULL) FROM d a FULL JOIN d b ON a.user_id = b.user_id AND a.d = b.d + 1 GROUP BY 1
SELECT count(DISTINCT c.user_id) FROM events c JOIN events p ON p.user_id = c.user_id AND p.kind = 'buy' AND p.ts > c.ts AND p.ts <= c.ts + interval '30 hours' WHERE c.kind = 'cart'
SELECT tier, sum(amount), count(DISTINCT e.user_id) FROM events e LEFT JOIN profiles p ON p.account = e.account GROUP BY ROLLUP (1)
