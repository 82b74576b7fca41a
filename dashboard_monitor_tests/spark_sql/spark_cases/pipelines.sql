-- Whole datasets and their tiles, as the monitor composes them.
-- in: SELECT {} FROM many
round(sum(price * qty) / sum(qty), 4), round(avg(price) FILTER (WHERE bucket = 1) - avg(price), 3)
sum(price) FILTER (WHERE day BETWEEN DATE '2024-03-01' AND TIMESTAMP '2024-06-30 23:59:59.999')
count(*) FILTER (WHERE array_contains(ARRAY('A', 'B'), left(code, 1))), count(*) FILTER (WHERE bucket IN ('1', '2'))
count(DISTINCT code) FILTER (WHERE qty > 3), median(price) FILTER (WHERE qty > 3), percentile_approx(qty, 0.9) FILTER (WHERE id < 0)
min(at) FILTER (WHERE code LIKE 'Z%'), max_by(price, id) FILTER (WHERE bucket IS NULL), stddev(price) FILTER (WHERE id = 3)
sum(CASE WHEN dayofweek(day) = 2 THEN price END) / sum(price), avg(CASE WHEN qty > 8 THEN 100.0 ELSE 0 END)
avg(datediff(day, date(at))), avg(timestampdiff(MINUTE, at, day)) / 60, percentile(datediff(day, at), 0.9)
sum(timestampdiff(MONTH, at, day) * id), sum(timestampdiff(MONTH, day, at) * id), sum(timestampdiff(YEAR, at, TIMESTAMP '2025-02-28 12:00:00'))
sum(datediff(MONTH, at, last_day(at) + 1)), sum(datediff(MONTH, last_day(day), at)), sum(datediff(DAY, at, day) * id)
percentile_approx(id, array(0.03, 0.06, 0.17, 0.29, 0.34, 0.56, 0.57, 0.58, 0.81, 1))
percentile_approx(score, 0.35) FILTER (WHERE id < 20), percentile_approx(score, 0.7) FILTER (WHERE id < 10), percentile_approx(score, 0.00001)
percentile_disc(0.35) WITHIN GROUP (ORDER BY price DESC), percentile_disc(0) WITHIN GROUP (ORDER BY price), percentile_disc(0.56) WITHIN GROUP (ORDER BY qty)
percentile_cont(array(0.1, 0.9)) WITHIN GROUP (ORDER BY price), percentile(bucket, 1 - 0.05)
sum(CAST(price * 100 AS BIGINT)), sum(CAST(score * 1000 AS BIGINT)), sum(CAST(score / 0.1 AS INT)), sum(CAST(price / 0.1 AS INT))
sum(ceil(score * 100)), sum(floor(price / 0.05)), sum(ceil(qty / 4)), sum(floor(qty / 2.5)), sum(round(qty / 2)), sum(bround(qty / 2))
sum(round(id / 8, 2)), sum(round(id * 0.005, 2)), sum(round(id * 0.005D, 2)), sum(round(id * 1.5D, -1)), sum(round(id, -2)), sum(bround(id, -1))
sum(CAST(id / 8 AS DECIMAL(6,2))), sum(CAST(id * 0.005D AS DECIMAL(6,2))), sum(CAST(string(id * 0.005) AS DECIMAL(6,2)))
sum(1.0 / (id + 1)), sum(1.00 / (qty + 1)), sum(price / 128), sum(id / 1024.0), sum(CAST(qty AS DECIMAL(4,0)) / CAST(pow(2, qty % 12) AS DECIMAL(4,0)))
avg(price * 0.01), avg(CAST(qty AS DECIMAL(3,0))), avg(DISTINCT price), sum(price) / 400, avg(-price) * count(*)
sum(greatest(price, score)), sum(least(price, qty)), sum(coalesce(bucket, price)), sum(if(qty > 3, price, qty)), sum(nullif(qty, 3))
sum(sign(price) * qty), sum(abs(price - score)), sum(pmod(id - 200, 7)), sum(mod(score, 3)), sum(price * -1)
string(sum(price)), string(avg(price)), string(avg(qty)), string(sum(id) * 1000 / 3), string(max(at)), string(max(price) > 0)
concat(format_number(sum(price) / 1e3, 1), 'K'), format_number(sum(id * id), 0), format_number(avg(price), 3), format_string('%,d', sum(id))
max(date_format(day, 'yyyy-MM')), count(DISTINCT date_format(at, 'EEEE')), max(date_format(at, 'yyyy') || '-' || quarter(at))
count_if(at >= '2025-01-01'), count_if(day <= '2025-01-01 00:00:01'), count_if(date(at) = day), count_if(string(day) > '2025'), count_if(year(day) = '2024')
count_if(at - day > INTERVAL 0 SECONDS), count_if(day + INTERVAL 1 MONTH = add_months(day, 1)), count_if(day = last_day(day))
count_if(at BETWEEN day - INTERVAL 60 DAYS AND day), count_if(date_trunc('MONTH', at) = trunc(day, 'MM')), count_if(datediff(at, day) % 2 = -1)
count_if(code > 'M'), count_if(upper(code) = code), count_if(trim(TRAILING 'x' FROM code) <> code), count_if(endswith(code, '0')), count_if(code ILIKE '%X')
sum(length(substring_index(code, '-', -1))), sum(instr(code, '7')), sum(ascii(code)), count(DISTINCT translate(code, '0123456789', '##########'))
count(DISTINCT regexp_replace(code, '\\d', '9')), count(DISTINCT regexp_extract(code, '(\\d)\\d*( x)?$', 2)), sum(size(regexp_extract_all(code, '(\\d)')))
max(sha2(concat_ws('|', code, price, day), 256)), min(md5(string(at))), max(base64(code)), max(hex(id))
round(regr_slope(price, id), 10), round(regr_intercept(price, id), 10), round(regr_r2(score, bucket), 10), round(covar_samp(price, bucket), 10)
bool_and(price > -30), bool_or(bucket > 2), every(bucket < 9), count(bucket) / count(*), 1 - count(DISTINCT qty) / count(qty)
array_max(collect_list(price)), size(collect_set(bucket)), slice(sort_array(collect_list(struct(price, id)), false), 1, 2)
max(named_struct('b', bucket, 'id', id)), min(named_struct('b', bucket, 'id', id)), min_by(id, array(bucket, -id))
listagg(DISTINCT left(code, 1), '') WITHIN GROUP (ORDER BY left(code, 1)), array_join(transform(sort_array(collect_set(bucket)), b -> b * 1.5), '/')
sum(unix_millis(at) DIV 86400000), max(from_unixtime(unix_timestamp(at) + 0.9)), min(timestamp_millis(unix_millis(at) - 1)), max(CAST(at AS LONG))
sum(try_cast(price AS INT)), sum(try_cast(string(price) AS INT)), sum(try_cast(string(price) AS FLOAT)), count(try_to_timestamp(code, 'yyyy'))

-- in: SELECT sum(v * id), count(v) FROM (SELECT id, {} AS v FROM many)
avg(price) OVER (PARTITION BY bucket ORDER BY id ROWS BETWEEN 6 PRECEDING AND CURRENT ROW)
sum(price) OVER (PARTITION BY year(day) ORDER BY month(day))
price / sum(abs(price)) OVER (PARTITION BY qty)
rank() OVER (PARTITION BY bucket ORDER BY qty DESC)
dense_rank() OVER (ORDER BY bucket DESC NULLS FIRST, qty)
ntile(7) OVER (PARTITION BY bucket ORDER BY score)
percent_rank() OVER (ORDER BY qty)
cume_dist() OVER (PARTITION BY qty ORDER BY bucket)
lag(bucket, 3, -1) OVER (ORDER BY id)
lead(bucket, 2) IGNORE NULLS OVER (ORDER BY id)
last(bucket, true) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING)
nth_value(qty, 3) OVER (PARTITION BY bucket ORDER BY id ROWS BETWEEN 1 PRECEDING AND 5 FOLLOWING)
count(*) OVER (ORDER BY day RANGE BETWEEN 30 PRECEDING AND 1 PRECEDING)
count(*) OVER (ORDER BY at DESC RANGE BETWEEN INTERVAL 10 DAYS PRECEDING AND INTERVAL 2 DAYS FOLLOWING)
count(*) OVER (ORDER BY bucket RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
count(*) OVER (ORDER BY day RANGE BETWEEN INTERVAL 1 YEAR PRECEDING AND CURRENT ROW)
count(*) OVER (ORDER BY price RANGE BETWEEN 0.5 PRECEDING AND 0.5 FOLLOWING)
count(*) OVER (ORDER BY qty RANGE BETWEEN 1.5 PRECEDING AND CURRENT ROW)
round((score - avg(score) OVER ()) / stddev(score) OVER (), 3)
round(stddev(price) OVER (ORDER BY id ROWS 4 PRECEDING), 6)
round(kurtosis(score) OVER (PARTITION BY bucket), 6)
percentile_approx(price, 0.5) OVER (PARTITION BY qty)
percentile_cont(0.2) WITHIN GROUP (ORDER BY price) OVER (PARTITION BY qty)
count_if(price > 0) OVER (ORDER BY id DESC)
min(qty) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING)
datediff(day, lag(day) OVER (PARTITION BY qty ORDER BY day))
CAST(at - first(at) OVER (PARTITION BY bucket ORDER BY at) AS BIGINT)
size(collect_list(bucket) OVER (ORDER BY id ROWS 9 PRECEDING))
try_divide(qty - lag(qty) OVER (ORDER BY id), lag(qty) OVER (ORDER BY id))
row_number() OVER (ORDER BY struct(bucket, id))
(SELECT max(i) FROM t WHERE t.id = many.bucket)
(SELECT count(*) FROM t WHERE t.i > many.qty)
int(NOT (bucket IN (SELECT id FROM t) AND qty > 3))
int(bucket NOT IN (SELECT id FROM t) OR qty > 13)
CASE WHEN bucket NOT IN (SELECT id FROM t WHERE id > 1) THEN 1 ELSE 2 END
CASE WHEN bucket IN (SELECT id FROM t WHERE id > 1) THEN 1 WHEN NOT EXISTS (SELECT 1 FROM t WHERE i = qty) THEN 2 END

-- in: WITH dataset AS ({}) SELECT count(*), count(v), min(v), max(v), count(DISTINCT v) FROM dataset
SELECT date_trunc('WEEK', at) AS week, sum(price) / sum(qty + 1) AS v FROM many GROUP BY ALL HAVING count(*) > 2
SELECT bucket, round(100 * count(*) / sum(count(*)) OVER (), 1) AS v FROM many GROUP BY bucket
SELECT coalesce(string(bucket), 'none') AS v FROM many GROUP BY CUBE (bucket, qty)
SELECT grouping_id(bucket, qty) AS v FROM many GROUP BY bucket, qty WITH ROLLUP
SELECT code AS v FROM many QUALIFY dense_rank() OVER (PARTITION BY bucket ORDER BY qty DESC) <= 2
SELECT at AS v FROM many ORDER BY bucket DESC, score LIMIT 10 OFFSET 50
SELECT a.price - b.price AS v FROM many a JOIN many b ON a.day = add_months(b.day, 12)
SELECT b.code AS v FROM many a LEFT JOIN many b ON string(a.id) = split(b.code, '[- ]')[1]
SELECT b.id AS v FROM sales a JOIN many b ON b.day BETWEEN a.day - 3 AND a.day + INTERVAL 3 DAYS
SELECT a.id AS v FROM many a LEFT ANTI JOIN many b ON a.bucket = b.bucket AND b.id > a.id
SELECT a.id AS v FROM many a FULL JOIN t ON a.qty = t.d - 0.25 OR a.id = t.b
SELECT explode(sequence(min(day), max(day), INTERVAL 1 MONTH)) AS v FROM many
SELECT explode(sequence(date_trunc('MONTH', min(at)), max(at), INTERVAL 1 MONTH)) AS v FROM many
SELECT explode(sequence(max(day), min(day), INTERVAL -7 DAYS)) AS v FROM many
refused: SELECT explode(sequence(DATE '2024-01-01', DATE '2024-01-03', INTERVAL 12 HOURS)) AS v
SELECT date_add(DATE '2024-01-01', pos) AS v FROM (SELECT posexplode(split(space(30), ' ')))
SELECT trim(part) AS v FROM many LATERAL VIEW explode(split(code, '-')) AS part
SELECT value AS v FROM many LATERAL VIEW explode(map('p', price, 'q', qty)) e WHERE key = 'q'
SELECT `1` + `2` AS v FROM (SELECT qty, bucket, price FROM many) PIVOT (avg(price) FOR bucket IN (1, 2))
SELECT a AS v FROM (SELECT id % 50 AS k, bucket, code FROM many WHERE id < 90) PIVOT (max(code) FOR bucket IN (1 AS a))
SELECT v FROM many UNPIVOT (v FOR k IN (price, qty, bucket))
SELECT day AS v FROM many EXCEPT SELECT date(at) FROM many
SELECT price AS v FROM many INTERSECT SELECT qty FROM many
SELECT price AS v FROM many UNION SELECT round(score, 2) FROM many
SELECT qty AS v FROM many EXCEPT ALL SELECT bucket FROM many
SELECT DISTINCT floor(score / 10) * 10 AS v FROM many WHERE bucket <> 1 OR NULL
SELECT price * qty AS total, total * 0.2 AS tax, round(total + tax, 1) AS v FROM many
SELECT id AS v FROM many WHERE price > (SELECT percentile(price, 0.9) FROM many)
SELECT id AS v FROM many m WHERE at = (SELECT max(at) FROM many WHERE bucket <=> m.bucket)
SELECT top.id AS v FROM t, LATERAL (SELECT id FROM many WHERE qty = t.i ORDER BY price DESC LIMIT 2) top
WITH x AS (SELECT * FROM many WHERE qty = 0), y AS (SELECT count(*) AS n FROM x) SELECT price / n AS v FROM x CROSS JOIN y
SELECT id AS v FROM range(10, 0, -3)

-- ansi_mode: false
SELECT price / qty AS v FROM many
SELECT id % bucket AS v FROM many
SELECT CAST(substr(code, 3) AS INT) AS v FROM many
SELECT CAST(string(price) AS INT) AS v FROM many
SELECT substr(code, 3) * 2 AS v FROM many
SELECT id AS v FROM many WHERE substr(code, 3) > 500 OR string(price) = 1
SELECT CAST(price * 100 AS DECIMAL(4,1)) AS v FROM many
SELECT split(code, ' ')[1] AS v FROM many
SELECT price AS v FROM many UNION ALL SELECT 'none'
SELECT sum(price) / sum(qty) AS v FROM many GROUP BY qty
SELECT to_date(concat('2023-02-', qty + 20), 'yyyy-MM-dd') AS v FROM many

-- ansi_mode: true
-- timezone: Australia/Sydney
SELECT date_trunc('MONTH', at) AS v FROM many
SELECT unix_timestamp(date_trunc('HOUR', at)) - unix_timestamp(day) AS v FROM many
SELECT timestampadd(MINUTE, 100000, at) AS v FROM many
SELECT timestampadd(WEEK, 20, at) AS v FROM many
SELECT at + make_dt_interval(0, 3000) AS v FROM many
SELECT timestampdiff(SECOND, at, TIMESTAMP '2025-07-01 00:00:00') AS v FROM many
SELECT to_utc_timestamp(at, 'Australia/Sydney') AS v FROM many
SELECT CAST(to_timestamp_ntz(string(at)) AS TIMESTAMP) AS v FROM many
SELECT make_timestamp(2024, 10, 6, bucket, 30, 0) AS v FROM many
SELECT months_between(at, TIMESTAMP '2024-10-06 12:00:00') AS v FROM many
