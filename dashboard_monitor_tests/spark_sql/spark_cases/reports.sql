-- Longer calculations, on a few hundred generated rows.
-- in: SELECT {} FROM many
sum(round(score, 2)), sum(bround(score, 2)), sum(round(score, 1) * id)
sum(CAST(score AS DECIMAL(8,2))), sum(CAST(score AS DECIMAL(8,0))), sum(CAST(score AS INT))
sum(price / (qty + 1)), sum(price / 3.7), sum((qty + 1) / price)
sum(round(price / 8, 3)), sum(bround(price, 1)), sum(round(price, -1)), sum(ceil(price, 1)), sum(floor(score, 1))
sum(price % 0.7), sum(pmod(price, 3)), sum(price DIV 0.3), sum(id DIV -7), sum(-id % 7)
sum(price * price * price), avg(price * qty), avg(price / 7)
sum(CAST(price / 7 AS DECIMAL(38,18)) * CAST(score AS DECIMAL(38,18)))
sum(CAST(price AS DECIMAL(38,6)) * CAST(score AS DECIMAL(38,6))), avg(CAST(price AS DECIMAL(38,6)))
sum(CAST(price AS DECIMAL(18,4)) / CAST(qty + 1 AS DECIMAL(18,4)))
sum(CAST(price / 7 AS DOUBLE)), sum(CAST(CAST(score AS FLOAT) AS DOUBLE))
md5(concat_ws('|', collect_list(string(score))))
md5(concat_ws('|', collect_list(string(score / 7e4))))
md5(concat_ws('|', collect_list(string(score * 1234567))))
md5(concat_ws('|', collect_list(string(CAST(score AS FLOAT)))))
md5(concat_ws('|', collect_list(string(double(price / 7)))))
md5(concat_ws('|', collect_list(string(double(price)))))
md5(concat_ws('|', collect_list(string(round(score / 3, 2)))))
md5(concat_ws('|', collect_list(format_number(score, 2))))
md5(concat_ws('|', collect_list(format_number(price * 100.5, 1))))
md5(concat_ws('|', collect_list(format_number(score / 100, '0.00%'))))
md5(concat_ws('|', collect_list(format_string('%.2f', score))))
md5(concat_ws('|', collect_list(date_format(at, 'EEE d MMM yy, h:mm:ss a (D)'))))
md5(concat_ws('|', collect_list(string(at - day))))
md5(concat_ws('|', collect_list(to_json(struct(id, price, score, day, at, code, bucket)))))
sum(months_between(at, day)), sum(months_between(day, DATE '2024-01-31'))
sum(datediff(MONTH, day, at) * id), sum(datediff(MONTH, DATE '2024-01-31', day) * id), sum(datediff(MONTH, day, DATE '2025-02-28') * id)
sum(datediff(QUARTER, at, day)), sum(datediff(YEAR, DATE '2024-02-29', day)), sum(datediff(WEEK, at, day)), sum(datediff(HOUR, at, day))
sum(weekofyear(day) * id), sum(extract(YEAROFWEEK FROM day)), sum(dayofweek(at) * id), sum(weekday(day) * id)
sum(unix_date(add_months(day, qty - 8))), sum(unix_date(trunc(day, 'WEEK'))), sum(unix_date(next_day(day, 'FRI')))
sum(unix_seconds(at + INTERVAL 13 MONTHS)), sum(unix_seconds(date_trunc('QUARTER', at))), sum(unix_seconds(timestampadd(WEEK, qty, at)))
sum(unix_seconds(from_utc_timestamp(at, 'Europe/London'))), sum(unix_seconds(to_utc_timestamp(at, 'America/Sao_Paulo')))
count_if(to_timestamp(date_format(at, 'dd/MM/yyyy HH:mm:ss'), 'dd/MM/yyyy HH:mm:ss') = at), count_if(timestamp(string(at)) = at)
count_if(to_date(date_format(day, 'MMM d, yy'), 'MMM d, yy') = day), count_if(to_timestamp(date_format(at, 'h:mm a'), 'h:mm a') IS NULL)
percentile(score, array(0.01, 0.1, 0.333, 0.9, 0.999)), median(price), median(qty)
percentile_approx(score, array(0.01, 0.07, 0.1, 0.14, 0.28, 0.333, 0.5, 0.55, 0.9, 0.999))
percentile_approx(price, 0.95), approx_percentile(qty, 0.5), percentile_approx(at, 0.25)
percentile_disc(0.07) WITHIN GROUP (ORDER BY id), percentile_disc(0.55) WITHIN GROUP (ORDER BY id), percentile_disc(0.28) WITHIN GROUP (ORDER BY id DESC)
round(skewness(exp(score / 20)), 10), round(kurtosis(price * price), 10), stddev_pop(price), round(corr(price, score), 10)
round(skewness(qty * qty + 1e9), 6), round(kurtosis(qty + 1e9), 6), round(stddev(qty + 1e9), 6)
sum(width_bucket(score, -20, 80, 10)), sum(width_bucket(price, 70, -30, 7)), sum(floor(log2(id + 1))), sum(floor(log10(id + 1))), sum(floor(log(10, id * 5 + 5)))
sum(length(regexp_replace(code, '[1-5]+', '#'))), sum(int(regexp_extract(code, '-(\\d+)'))), count_if(code LIKE '_-__'), count_if(code RLIKE '^[A-F].*x$')
sum(int(split_part(split(code, ' ')[0], '-', 2))), max(substr(code, -3, 2)), sum(locate('1', code, 4)), min(initcap(code)), max(lpad(code, 5, '*'))
sum(try_cast(substr(code, 3) AS INT)), sum(try_cast(substr(code, 2) AS DOUBLE)), count(try_cast(code AS DATE)), count(try_cast(substr(code, 3) AS BOOLEAN))
count(try_cast(substr(code, 3) AS TINYINT)), count(try_cast(price AS DECIMAL(3,2))), count(try_cast(score * 4 AS TINYINT)), count(try_cast(score AS DECIMAL(2,1)))
count(try_add(CAST(qty AS TINYINT), 120Y)), count(try_divide(price, bucket)), sum(try_divide(qty, bucket)), sum(try_mod(id, bucket))
count_if(bucket NOT IN (1, 2)), count_if(NOT bucket <=> 1), count_if(bucket NOT BETWEEN 1 AND 2), sum(nvl2(bucket, 1, 10)), sum(decode(bucket, 1, 5, NULL, 7, 0))
count_if(price = round(price)), count_if(score = CAST(score AS DECIMAL(6,3))), count_if(price > score), count_if(CAST(score AS FLOAT) > 20.001)
max_by(code, score), min_by(code, at), mode() WITHIN GROUP (ORDER BY qty), mode() WITHIN GROUP (ORDER BY bucket DESC)
sum(aggregate(sequence(0, qty), 0, (a, v) -> a + v)), sum(size(filter(sequence(day, day + 10), v -> dayofweek(v) NOT IN (1, 7))))
sum(size(array_distinct(split(code, '')))), max(array_join(array_sort(split(code, '')), '')), count_if(exists(split(code, '-'), v -> v LIKE '1%'))
sum(int(get_json_object(to_json(struct(qty)), '$.qty'))), sum(from_json(to_json(struct(price)), 'price DECIMAL(9,2)').price), count(get_json_object(to_json(struct(bucket)), '$.bucket'))
avg(at - day), max(at - day), sum(CAST(at - day AS BIGINT)), sum(extract(HOUR FROM at - day)), sum(int(day - DATE '2024-01-01'))
count(DISTINCT bucket, qty), sum(DISTINCT qty), avg(DISTINCT round(price)), count(DISTINCT date_trunc('WEEK', at)), count(DISTINCT round(score, -1))
sum(CAST(score AS FLOAT) * 1.1F), avg(CAST(score AS FLOAT)), max(CAST(score AS FLOAT) + qty), sum(round(CAST(score AS FLOAT), 2))
sum(id << qty), sum(id >> 2), sum(id & qty), bit_xor(id * 31), sum(bit_count(-id))

-- timezone: Europe/London
sum(hour(at) * id), sum(unix_timestamp(day)), sum(unix_seconds(date_trunc('DAY', at))), sum(datediff(at, day))
sum(unix_seconds(at + INTERVAL 36 HOURS)), sum(unix_seconds(at - INTERVAL 7 DAYS)), sum(unix_seconds(at + INTERVAL 1 MONTH))
sum(timestampdiff(HOUR, day, at)), sum(CAST(at - day AS BIGINT)), sum(months_between(at, day))
sum(unix_seconds(timestampadd(HOUR, 2000, at))), sum(unix_seconds(timestampadd(DAY, 100, at))), sum(unix_seconds(day + INTERVAL 5 HOURS))
md5(concat_ws('|', collect_list(date_format(at, 'yyyy-MM-dd HH:mm XXX'))))
md5(concat_ws('|', collect_list(string(from_utc_timestamp(at, 'America/Chicago')))))
sum(unix_seconds(timestamp(date_format(at, "yyyy-MM-dd'T'HH:mm:ss'Z'")))), sum(hour(convert_timezone('Asia/Tokyo', at)))

-- timezone: America/New_York
-- in: SELECT {} FROM VALUES (TIMESTAMP '2024-03-10 01:30:00'), (TIMESTAMP '2024-03-09 02:30:00'), (TIMESTAMP '2024-11-03 00:30:00'), (TIMESTAMP '2024-11-03 03:00:00') AS v(at)
at + INTERVAL 1 DAY
at + INTERVAL 1 HOUR, at - INTERVAL 3 HOURS
unix_timestamp(at) - unix_timestamp(date(at))
timestamp('2024-03-10 02:30:00'), TIMESTAMP '2024-03-10 02:15:00'
at - INTERVAL 1 MONTH + INTERVAL 1 MONTH, timestampadd(MONTH, 1, TIMESTAMP '2024-02-10 02:30:00')
sequence(date(at), date(at) + 1), at - timestamp(date(at))

-- timezone: UTC
-- in: {}
WITH e AS (SELECT id % 9 AS person, date_add(DATE '2024-01-01', CAST(id * id % 60 AS INT)) AS day FROM range(200)),
    firsts AS (SELECT person, min(day) AS cohort FROM e GROUP BY ALL)
    SELECT floor(datediff(day, cohort) / 7) AS week, round(count(DISTINCT person) / (SELECT count(*) FROM firsts), 3)
    FROM e JOIN firsts USING (person) GROUP BY ALL ORDER BY ALL DESC
WITH d AS (SELECT DISTINCT day FROM sales WHERE day IS NOT NULL)
    SELECT min(day), count(*) FROM (SELECT day, date_sub(day, row_number() OVER (ORDER BY day)) AS run FROM d) GROUP BY run ORDER BY 1
SELECT state, product, grouping(state) + grouping(product) AS level, avg(amount) FROM sales GROUP BY CUBE (1, 2) HAVING level < 2 ORDER BY ALL
SELECT state, count(*) FROM sales GROUP BY GROUPING SETS ((state), (state), ()) ORDER BY 1, 2
SELECT state, upper(state), max(state), count(DISTINCT state) FROM sales GROUP BY ROLLUP (state) ORDER BY 1, 3
SELECT upper(state) AS u, grouping(upper(state)), count(*) FROM sales GROUP BY GROUPING SETS (u, ()) ORDER BY 1, 2
SELECT product, state, sum(units) FROM sales GROUP BY product, ROLLUP (state) ORDER BY 1, 2, 3
SELECT 'k' AS k, count(*) FROM sales GROUP BY ROLLUP (k) ORDER BY 1
SELECT count(*) FROM sales WHERE false GROUP BY GROUPING SETS (())
SELECT count(*), 1 + 1 FROM sales WHERE false GROUP BY ALL
SELECT id + sum(units) FROM sales GROUP BY ALL
SELECT max(units) AS units FROM sales HAVING units > 20
SELECT id % 2 AS id, count(*) FROM sales GROUP BY id % 2 HAVING id = 1
SELECT -units AS units, count(*) FROM sales GROUP BY units HAVING units > 3 ORDER BY 1
SELECT -units AS units FROM sales QUALIFY row_number() OVER (ORDER BY units DESC) = 1
SELECT -id AS id, row_number() OVER (ORDER BY id) AS n FROM sales ORDER BY n LIMIT 1
SELECT state, -sum(units) AS units FROM sales GROUP BY state ORDER BY abs(units) DESC, units LIMIT 1
SELECT DISTINCT state FROM sales QUALIFY count(*) OVER (PARTITION BY state) > 1 ORDER BY 1 LIMIT 1
SELECT id FROM (SELECT id FROM sales ORDER BY id DESC LIMIT 3) ORDER BY id LIMIT 1
SELECT first(id), collect_list(id) FROM (SELECT id FROM sales ORDER BY amount DESC)
SELECT id FROM (SELECT * FROM sales ORDER BY units DESC, id) WHERE id > 1 LIMIT 2
WITH d AS (SELECT id FROM sales ORDER BY id DESC) SELECT id, (SELECT count(*) FROM d) FROM d LIMIT 1
SELECT id FROM sales WHERE id = 1 UNION ALL SELECT id FROM t ORDER BY id DESC LIMIT 2
SELECT n FROM (SELECT 1 AS n UNION ALL SELECT 1 UNION SELECT 2 UNION ALL SELECT 2) ORDER BY 1
SELECT units FROM sales INTERSECT ALL SELECT 4 FROM range(3) UNION ALL SELECT NULL ORDER BY 1
SELECT array(1) AS a UNION ALL SELECT array(1.5) UNION ALL SELECT array()
SELECT struct(1 AS a) AS s UNION ALL SELECT struct(2 AS b)
SELECT id, EXISTS (SELECT 1 FROM t WHERE t.i = sales.id), id IN (SELECT i FROM t), id NOT IN (SELECT i FROM t) FROM sales ORDER BY 1
SELECT count(*) FROM sales WHERE NOT (id IN (SELECT i FROM t) AND id > 0)
SELECT count(*) FROM sales WHERE NOT (id IN (SELECT i FROM t) OR id > 5)
SELECT count(*) FROM sales WHERE (id IN (SELECT i FROM t)) = false
SELECT count(*) FROM sales WHERE id NOT IN (SELECT i FROM t) OR id = 1
SELECT count(*) FROM sales WHERE NOT (id NOT IN (SELECT i FROM t))
SELECT count(*) FROM sales WHERE state NOT IN (SELECT s FROM t WHERE false)
SELECT count(*) FROM sales WHERE id IN ((SELECT max(id) FROM t), 1)
SELECT count(*) FROM t WHERE i <> 0 AND b / i > 1
SELECT count(*) FROM t WHERE i = 0 OR b / i > 1
SELECT count(*) FROM t WHERE id > 0 AND (i = 0 OR b / i > 1)
SELECT count(*) FROM (SELECT b / i AS r FROM t WHERE i <> 0) WHERE r > 1
SELECT count_if(i <> 0 AND b / i > 1), sum(if(s RLIKE '^\\d+$', int(s), 0)), max(CASE WHEN size(split(s, ',')) > 1 THEN split(s, ',')[1] END) FROM t
SELECT g FROM t GROUP BY g HAVING min(abs(i)) <> 0 AND sum(b) / min(abs(i)) > 1
SELECT sum(b / i) FROM t JOIN sales ON t.i = sales.id
SELECT count(*) FROM t JOIN sales ON t.i = sales.id WHERE b / i > 0
SELECT count(*) FROM nested WHERE size(a) > 2 AND a[2] = 2
SELECT CASE WHEN count_if(id > 99) = 0 THEN 0 ELSE sum(units) / count_if(id > 99) END FROM sales
SELECT if(false, 1 / 0, 1), CASE WHEN id > 0 THEN 1 ELSE int('x') END FROM sales WHERE id = 1
SELECT 1 / 0 FROM sales WHERE false
SELECT nvl(max(id), 1 / 0), nullif(1, 1) / 0 FROM sales
SELECT * FROM sales LEFT JOIN (SELECT state, 1 AS one, 'x' AS x FROM states) USING (state) WHERE id IN (1, 6) ORDER BY id
SELECT state, s.state, n.state FROM sales s FULL JOIN states n USING (state) WHERE id IS NULL ORDER BY 1
SELECT * FROM (SELECT 1 AS k) a FULL JOIN (SELECT 2.5 AS k) b USING (k) ORDER BY 1
SELECT s.* EXCEPT (day, amount), n.name FROM sales s JOIN states n ON s.state = n.state WHERE id = 1
refused: SELECT * EXCEPT (st.p) FROM nested WHERE id = 1
SELECT * EXCEPT (s.state) FROM sales s JOIN states n ON s.state = n.state WHERE id = 1
SELECT id, id FROM sales ORDER BY id LIMIT 1
SELECT * FROM (SELECT id, id FROM sales WHERE id = 1)
SELECT id FROM (SELECT id, * FROM sales WHERE id = 1)
SELECT `a.b`, `a b`.c FROM (SELECT 1 AS `a.b`, struct(2 AS c) AS `a b`)
SELECT t FROM t
SELECT 1 AS `$0`, `$0` + 1, round(`$0` / 3, 1), 'it''s $1' || string(`$0` / 3)
SELECT string(`it's`), round(`"q"`, 1), substr('$1', `"q"`), to_json(struct(`it's`, `"q"`)) FROM VALUES (1D, 1D) AS v(`it's`, `"q"`)
