-- Formulas and queries in the style of dashboards.
-- in: SELECT {} FROM sales
round(100.0 * sum(CASE WHEN product = 'pen' THEN 1 END) / count(*), 1)
concat(round(sum(amount) / 1000, 2), 'K'), concat(CAST(round(avg(units), 1) AS STRING), ' units')
concat(CAST(CAST(sum(amount) AS BIGINT) AS STRING), ' (', round(sum(amount) * 100 / max(amount)), '%)')
CAST(sum(amount) / count(DISTINCT state) AS DECIMAL(10,2)), CAST(avg(units) AS DECIMAL(10,1)), CAST(avg(amount) AS INT)
(sum(amount) - avg(amount)) / abs(avg(amount)), 1 - sum(units) / sum(id), sum(amount) / 1e6, sum(amount) % 7
sum(amount * units) / sum(units), sum(amount * (1 - 0.15) * (1 + 0.0825)), avg(amount * 1.0 / units)
coalesce(try_divide(sum(amount) FILTER (WHERE day >= DATE '2026-02-01'), sum(amount) FILTER (WHERE day < DATE '2026-02-01')) - 1, 0)
format_number(sum(amount) * 1000, 0), format_number(avg(units), '#,##0.0'), format_number(count(*), '#,###'), format_number(avg(amount), '0.00%')
CASE WHEN sum(amount) >= 100 THEN concat(round(sum(amount) / 100, 1), 'h') ELSE string(sum(amount)) END
date_format(max(day), 'MMM dd, yyyy'), string(min(day)) || ' to ' || max(day), max(day) + INTERVAL 1 DAY > min(day)
count(DISTINCT date_trunc('MONTH', day)), count(DISTINCT weekofyear(day)), count(DISTINCT state, product), count(ALL state)
sum(amount) / (datediff(max(day), min(day)) + 1) * 365, ceil(sum(amount) / 7), floor(avg(units)), sqrt(variance(amount))
percentile(amount, 0.75) - percentile(amount, 0.25), round(median(amount), 2), percentile_approx(amount, array(0.25, 0.5, 0.75))[1]
exp(avg(ln(units))), sum(pow(units - 5, 2)), stddev(amount) / sqrt(count(amount)), round(corr(amount, units), 3)
max_by(product, amount), min_by(day, amount), max(CASE WHEN id = 2 THEN state END), first(state, true), any_value(day) IGNORE NULLS
sum(CAST(amount > 10 AS INT)) / count(amount), count_if(isnull(amount)), count_if(state IN ('TX', 'NY') AND NOT product = 'ink')
sum(coalesce(amount, 0) + coalesce(units, 0)), sum(greatest(amount, 0)), sum(least(units, 5.5)), sum(abs(amount)), sum(-amount)
avg(round(amount)), sum(round(amount / 3, 2)), sum(floor(amount)), sum(ceil(units / 3)), avg(ceil(amount))
sum(amount::double) / sum(units)::float, avg(amount)::string, sum(units)::decimal(5,2) / 3, count(*)::double / 3
count(sales.*)
count()
mode() WITHIN GROUP (ORDER BY units)
concat_ws(', ', array_sort(collect_set(product))), element_at(sort_array(collect_list(amount)), -1), map_from_entries(collect_list(struct(id, state)))
sum(1), sum(1.0), avg(1), sum(0.1D), count(1) * 1.5, count(*) - count(state), count(*) DIV 2, -count(*)
try_avg(amount), try_sum(amount), std(units), var_samp(amount), bit_xor(id), count_if(NULL)

-- in: SELECT {} FROM t ORDER BY id
dt - make_interval(0, 1, 0, i), ts + make_interval(1, 0, 1, 0, 2, 3, 4.5), dt + make_interval(0, 0, 1)
levenshtein(n, '102'), url_encode(s || '*~/'), cot(i), arrays_zip(array(i), array(s, g))
CASE WHEN dayofweek(dt) IN (1, 7) THEN 'weekend' ELSE date_format(dt, 'EEE') END, concat(year(dt), '-Q', quarter(dt))
concat(year(dt), '-W', lpad(weekofyear(dt), 2, '0')), concat(lpad(hour(ts), 2, 0), ':00'), floor(minute(ts) / 15) * 15
CAST(date_trunc('MONTH', ts) AS DATE), to_date(date_trunc('WEEK', ts + INTERVAL 1 DAY)) - 1, date(date_trunc('QUARTER', dt))
timestamp_seconds(floor(unix_timestamp(ts) / 300) * 300), from_unixtime(unix_timestamp(ts) - unix_timestamp(ts) % 3600)
timestampadd(MINUTE, -minute(ts) % 15, date_trunc('MINUTE', ts)), to_timestamp(unix_millis(ts) / 1000), timestamp(unix_seconds(ts))
round((unix_timestamp(ts) - unix_timestamp(dt)) / 86400, 2), timestampdiff(SECOND, dt, ts) / 60.0, CAST(ts AS DOUBLE) - CAST(timestamp(dt) AS DOUBLE)
floor(datediff(DATE '2026-01-01', dt) / 365.25), datediff(DATE '2026-01-01', dt) / 7, int(months_between(DATE '2026-01-01', dt))
dt >= date_sub(DATE '2024-03-01', 30), ts >= TIMESTAMP '2024-03-01 02:00:00' - INTERVAL 30 DAYS, ts < date_add(DATE '2024-01-31', 1)
dt BETWEEN named_struct('min', DATE '2024-01-01', 'max', DATE '2024-01-31').min AND named_struct('min', dt, 'max', ts).max
CAST(NULL AS STRUCT<min: DATE, max: DATE>) IS NULL OR dt > CAST(NULL AS STRUCT<min: DATE, max: DATE>).min
'All' = 'All' OR s = 'All', 'all' IN (lower(s), 'x'), array_contains(split('a,b', ','), g), size(CAST(NULL AS ARRAY<STRING>)) = 0
add_months(date_trunc('YEAR', dt), 6), date_add(last_day(dt), 1), day(last_day(dt)), dayofyear(ts) / 365, year(add_months(dt, 3))
to_date(concat(year(dt), '-', month(dt), '-01')), to_date(date_format(dt, 'yyyy-MM'), 'yyyy-MM'), CAST(date_format(dt, 'yyyyMMdd') AS INT)
date_format(ts, 'yyyy-MM-dd HH:00'), date_format(ts, 'ha'), date_format(ts, 'd/M/yy H:mm'), date_format(ts, 'LLL yyyy'), date_format(ts, 'q')
date_format(ts, 'F')
date_format(dt, 'G yyyy')
date_format(dt, 'u')
date_format(dt, 'DD/MM/yyyy'), date_format(ts, 'yyyy-mm-dd'), date_format(ts, 'HH:MM:SS'), date_format(ts, 'yyyyy')
date_format(dt, '%Y-%m')
date_part('dow', ts), date_part('week', dt), extract(day FROM ts), EXTRACT(HOUR FROM ts), extract(DOY FROM dt)
date_part('MILLISECONDS', ts)
date_diff(DAY, dt, ts), date_diff(dt, ts), dateadd(month, -1, dt), date_add(YEAR, -1, dt), timestampdiff(day, dt, dt + 1), datediff(week, dt, ts)
dateadd(days, 1, dt)
datediff(NULL, dt), year(NULL), date_trunc('DAY', NULL), add_months(NULL, 1), last_day(NULL), unix_timestamp(NULL), date_format(NULL, 'y')
upper(NULL), concat('a', NULL), length(NULL), split(NULL, ','), round(NULL), abs(NULL), coalesce(NULL), sqrt(NULL), floor(NULL), -NULL
refused: date_format(dt, NULL)
size(NULL)
i + NULL, NULL * d, dt + NULL, ts - NULL, NULL || s, NULL > 1, NOT NULL, NULL LIKE 'a', NULL DIV 2, NULL % 2
from_utc_timestamp(ts, 'EST'), from_utc_timestamp(ts, 'PST'), from_utc_timestamp(dt, 'CET'), from_utc_timestamp(ts, '-08:00')
from_utc_timestamp(ts, '+05:30')
from_utc_timestamp(ts, 'US/Eastern'), hour(from_utc_timestamp(ts, 'Australia/Lord_Howe')), to_utc_timestamp('2024-03-10 02:30:00', 'America/New_York')
to_timestamp_ntz(ts) + INTERVAL 1 HOUR, to_timestamp_ntz(ts) - ts, to_timestamp_ntz(ts) = ts, date_trunc('DAY', to_timestamp_ntz(ts)), dt - to_timestamp_ntz(ts)
regexp_replace(s, '[^0-9.]', ''), try_cast(regexp_extract(s, '(\\d+)') AS INT), regexp_replace(lower(trim(s)), '\\s+', '_'), regexp_replace(s, '[$,]', '')
regexp_replace(s, '.*-', ''), regexp_replace(s, '-.*', ''), regexp_replace(s, '^0+', ''), regexp_replace(s, '\\s+$', ''), regexp_extract(s, '[^,]+$', 0)
refused: regexp_replace(s, '(.*)', '[$1]')
regexp_replace(s, '^(.*)$', '[$1]'), regexp_replace(s, '^a*', '-'), regexp_replace(s, '\\W', ''), regexp_replace(s, '(?i)[T-Z]', '#')
refused: regexp_replace(string(b), '(\\d)(?=(\\d{3})+$)', '$1,')
regexp_replace(s, '\\.', '\\.'), regexp_replace(s, '\\-', '\\_'), s RLIKE '\\%', s RLIKE '\\ ', s RLIKE '[^\\s]', s RLIKE '[\\S]', s RLIKE '}'
refused: regexp_instr(s, 'a')
element_at(split(s, ','), -1), try_element_at(split(s, '-'), 2), get(split(s, ' '), 1), slice(split(s, ','), 1, 2), array_join(slice(split(s, ','), 2, 9), '.')
upper(left(s, 1)) || lower(substr(s, 2)), length(s) - length(replace(s, ',', '')), CASE WHEN length(s) > 5 THEN concat(left(s, 5), '…') ELSE s END
coalesce(nullif(trim(s), ''), 'Unknown'), ifnull(string(i), 'n/a'), if(s = '', NULL, s), s IS NULL OR s = ''
lower(s) LIKE concat('%', lower('EX'), '%'), s ILIKE ANY ('%tex%', 'ny%'), contains(lower(s), 'ex'), instr(s, '-') > 0, s NOT ILIKE '%a%'
lpad(d, 8, '0'), rpad(x, 6, '0'), left(dt, 4), right(ts, 2), replace(d, '.', ','), split(ts, ' ')[0], reverse(b), trim(d), concat(1, 2) + 1
repeat('█', CAST(abs(x) AS INT) % 5), repeat('*', d / 1000000), substr(s, 1.9, 2.9), left(s, '2'), lpad(s, 6L, '-')
CAST(replace('$1,234.50', ',', '') AS STRING), try_cast(replace(replace('$1,234.50', '$', ''), ',', '') AS DECIMAL(10,2)), try_cast('12%' AS DOUBLE)
refused: try_to_number('1,234.50', '9,999.99')
CASE WHEN x < 1 THEN '<1' WHEN x BETWEEN 1 AND 2 THEN '1-2' ELSE '2+' END, floor(x / 10) * 10 || '-' || (floor(x / 10) * 10 + 9)
round(x / pow(1024, 2), 3), b / power(10, 9), round(b / 1e9, 2) || ' GB', round(log10(abs(b) + 1)), CAST(b / 7 AS DECIMAL(18,4))
round(d * 1.0825, 2), round(d * x, 2), bround(d * 2, 0), round(d / 7, 0), round(-d, 1), d - floor(d), mod(d, 1), sign(d) * 2
d * 0.000001 * 0.000001 * 0.000001 * 0.000001 * 0.000001 * 0.000001
d / 7 / 7 / 7 / 7, d / 7.0 * d / 3.0, (d / 3) / (nullif(d, 0) / 7), b / 7.0 / 24 / 60
CAST(b AS DECIMAL(38,0)) / 7, CAST(b AS DECIMAL(38,0)) * 1.5, CAST(b AS DECIMAL(38,0)) + 0.5, CAST(b AS DECIMAL(38,0)) % 7, CAST(b AS DECIMAL(38,0)) > 0.4
CAST(0.5 AS DECIMAL(38,37)) + b, CAST(0.123456789 AS DECIMAL(38,30)) * d
CAST(d AS DECIMAL(38,18)) = CAST(1 AS DECIMAL(38,0)), CAST(d AS DECIMAL(38,18)) > b, coalesce(CAST(d AS DECIMAL(38,18)), b), greatest(d, 1e2)
CAST(x AS NUMERIC(12,3)), CAST(i AS LONG), CAST(i AS SHORT), CAST(i AS BYTE), CAST(x AS REAL), CAST(d AS DEC(12)), CAST(i AS INTEGER), CAST(i AS CHAR(5))
CAST(i AS VARCHAR)
CAST(i AS TEXT)
CAST(i AS INT8)
CAST(x AS DOUBLE PRECISION)
CAST(ts AS DATETIME)
i ** 2
i // 2
s ~ 'a'
s ?? 'a'
i BETWEEN SYMMETRIC 5 AND 1
s SIMILAR TO 'a'
ts AT TIME ZONE 'UTC'
[1, 2]
array(1, 2)[0:1]
i = ANY (SELECT 1)
i ISNULL
1_000 + i
0x10 + i
i IN ()
INTERVAL i DAY + dt
dt + INTERVAL (2) DAY
dt + INTERVAL '1.5' DAY
refused: TIME '10:00:00'
ok XOR ok
ok && ok
i == 7, i != 7, i <=> 7, !(i > 1), ok IS UNKNOWN, ok IS NOT UNKNOWN, i IS NOT DISTINCT FROM NULL
i IS UNKNOWN
1 << 31, i << 29, -8 >> 1, 1L << 40, shiftleft(1, 33)
CAST(i AS TINYINT) & 1, ~b, shiftright(CAST(i AS SMALLINT), 1)

-- in: {}
WITH daily AS (SELECT day, sum(amount) AS amount FROM sales GROUP BY day)
    SELECT day, round(100 * (amount - lag(amount) OVER (ORDER BY day)) / lag(amount) OVER (ORDER BY day), 2) AS change,
    avg(amount) OVER (ORDER BY day ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) FROM daily ORDER BY day
SELECT state, sum(amount) / sum(sum(amount)) OVER () AS share, sum(amount) / count(*) AS each FROM sales GROUP BY 1 ORDER BY share DESC LIMIT 3
SELECT CASE WHEN amount > 10 THEN 'big' ELSE 'small' END AS size, count(*) FROM sales GROUP BY size ORDER BY CASE size WHEN 'big' THEN 2 ELSE 1 END
SELECT date_trunc('MONTH', day) AS day, count(*) FROM sales GROUP BY date_trunc('MONTH', day) HAVING day > '2026-01-15' ORDER BY day
SELECT date_trunc('MONTH', day) AS day, count(*) FROM sales GROUP BY 1 ORDER BY day DESC NULLS FIRST
SELECT round(amount / 7) AS r, count(*) FROM sales GROUP BY round(amount / 7) HAVING r > 1 ORDER BY round(amount / 7)
SELECT CAST(string(units) AS INT) + 1 AS u, count(*) FROM sales GROUP BY CAST(string(units) AS INT) ORDER BY 1
SELECT state IS NULL OR units / 2 > 1 AS k, count(*) FROM sales GROUP BY state IS NULL OR units / 2 > 1 ORDER BY 1
SELECT transform(array(1), v -> v + units * 2) AS k FROM sales GROUP BY units * 2 ORDER BY 1
SELECT st.p, count(*) FROM nested GROUP BY st.p ORDER BY 1
SELECT m['s'] AS k, size(a) AS n, count(*) FROM nested GROUP BY m['s'], size(a) ORDER BY 1, 2
SELECT to_json(st), string(a), count(*) FROM nested GROUP BY st, a ORDER BY 1, 2
SELECT m, count(*) FROM nested WHERE id = 1 GROUP BY m
SELECT DISTINCT state AS s, upper(product) AS p FROM sales ORDER BY s, p
SELECT DISTINCT sales.state FROM sales ORDER BY length(sales.state), lower(sales.state)
SELECT DISTINCT count(*) OVER (PARTITION BY state) AS n FROM sales ORDER BY n
SELECT id, amount AS a FROM sales ORDER BY a IS NULL, -a LIMIT 2 + 1
SELECT id FROM sales ORDER BY id LIMIT 0
SELECT id FROM sales ORDER BY id OFFSET 5
SELECT id FROM sales ORDER BY id LIMIT -1
SELECT id FROM sales ORDER BY id LIMIT 1, 2
SELECT id FROM sales ORDER BY id FETCH FIRST 2 ROWS ONLY
SELECT TOP 2 id FROM sales
SELECT id, FROM sales
SELECT id 'x' FROM sales
SELECT id AS "x" FROM sales
FROM sales SELECT max(id)
SELECT "state" FROM sales WHERE "TX" = state ORDER BY "id"
SELECT 'All' AS state UNION ALL SELECT DISTINCT state FROM sales WHERE state IS NOT NULL ORDER BY state = 'All' DESC, state
SELECT 'total' AS k, sum(amount) AS v FROM sales UNION ALL SELECT 'n', count(*) FROM sales UNION ALL SELECT 'mean', avg(units) FROM sales
SELECT 'total' AS k, sum(amount) AS v FROM sales UNION ALL SELECT 'text', '1.5'
SELECT 1 AS v UNION ALL SELECT 2.5 UNION ALL SELECT 1F UNION DISTINCT SELECT 1 ORDER BY 1
SELECT state FROM states MINUS SELECT state FROM sales
SELECT m FROM nested UNION SELECT m FROM nested
SELECT (SELECT sum(amount) FROM sales) / (SELECT count(*) FROM states) AS v, (SELECT max(id) FROM sales WHERE false) AS none
SELECT state, sum(amount) / (SELECT sum(amount) FROM sales) FROM sales GROUP BY ALL ORDER BY 1
SELECT count(*) FROM sales WHERE day = (SELECT max(day) FROM sales) OR state IN (SELECT explode(array('TX')))
SELECT name, (SELECT id FROM sales s WHERE s.state = states.state ORDER BY amount DESC LIMIT 1) FROM states ORDER BY 1
SELECT a.id, b.id FROM sales a LEFT JOIN sales b ON b.day = a.day - 1 AND b.amount / a.id > 1 ORDER BY 1, 2
SELECT count(*) FROM sales a FULL OUTER JOIN states b ON a.state = b.state AND a.units > 1 WHERE b.name IS NULL OR a.id IS NULL
SELECT count(*) FROM sales LEFT JOIN states
SELECT count(*) FROM states a, sales b RIGHT JOIN t ON b.id = t.i
SELECT count(*) FROM sales a LEFT JOIN states b ON a.state = b.state AND a.id IN (SELECT id FROM t WHERE ok)
SELECT count(*) FROM sales a LEFT JOIN nested n ON array_contains(n.a, a.id)
SELECT id, sum(amount) OVER (PARTITION BY state ORDER BY day), max(amount) OVER w, last_value(state) OVER w FROM sales WINDOW w AS (ORDER BY id) ORDER BY id
SELECT id, row_number() OVER (ORDER BY amount DESC) AS rn FROM sales WHERE rn = 1
SELECT id, units * 2 AS u, sum(u) OVER (ORDER BY id) FROM sales ORDER BY id
SELECT id, sum(units) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING), count(units) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) FROM sales ORDER BY id
SELECT id, sum(units) OVER (ORDER BY CAST(day AS TIMESTAMP) RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW), avg(id) OVER (ORDER BY amount RANGE 5 PRECEDING) FROM sales ORDER BY id
SELECT id, stddev(units) OVER (PARTITION BY state), percentile(units, 0.5) OVER (), max_by(id, units) OVER (PARTITION BY product), sort_array(collect_set(state) OVER (ORDER BY id)) FROM sales ORDER BY id
SELECT id, sum(units) FILTER (WHERE id > 2) OVER (ORDER BY id), first(amount) IGNORE NULLS OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) FROM sales ORDER BY id
SELECT id, lag(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM sales ORDER BY id
SELECT id, first_value(id) OVER (ORDER BY id DESC), ntile(10) OVER (ORDER BY id), nth_value(amount, 4) IGNORE NULLS OVER (ORDER BY id) FROM sales ORDER BY id
SELECT k, sum(v) FROM sales LATERAL VIEW stack(2, 'a', amount, 'u', CAST(units AS DECIMAL(10,2))) s AS k, v GROUP BY k ORDER BY k
SELECT id, k, v FROM nested LATERAL VIEW inline(items) i WHERE v > 2
SELECT id, item.k FROM nested LATERAL VIEW OUTER explode(items) AS item ORDER BY 1, 2
SELECT explode(sequence(1, 2)) AS n, n * 2 AS twice
SELECT * FROM VALUES ('a', 1, NULL), ('b', 2L, DATE '2026-01-01') t(k, v, d) WHERE v > 1
SELECT * FROM sales UNPIVOT INCLUDE NULLS (v FOR k IN (state, product)) WHERE id = 5 ORDER BY k
SELECT * FROM (SELECT month(day) AS m, state, amount FROM sales) PIVOT (round(sum(amount) / 2, 1) AS h, max(state) AS s FOR m IN (1, 2 feb))
SELECT sales.state, `sales`.`id`, SALES.Units FROM Sales WHERE id = 1
SELECT sales.id FROM sales AS s
WITH a AS (SELECT 1 AS n), a AS (SELECT 2 AS n) SELECT * FROM a
SELECT * FROM (WITH a AS (SELECT 1 AS n) SELECT * FROM a) JOIN (WITH a AS (SELECT 2 AS m) SELECT * FROM a)
SELECT year, month, date, value, count, `order`, timestamp, interval FROM VALUES (1, 2, 3, 4, 5, 6, 7, 8) AS v(year, month, date, value, count, `order`, timestamp, interval)
SELECT 1 AS e, 2 AS s, 3 AS p0, transform(array(e), v -> v + s + p0), string(array(e)), round(p0 / 7 + e + s + 0.5 + 0.25 + 0.125, 2)
SELECT string(array(e)), string(struct(s)), try_cast(raw AS INT), to_json(array(j)) FROM VALUES (1, 2, '3', 4) AS v(e, s, raw, j)

-- ansi_mode: false
-- in: SELECT {} FROM t ORDER BY id
round(100 * i / i, 1), d / d, 1 / 0, 0.0 / 0, x % 0, try_divide(1, 0)
n DIV 2
CAST('12abc' AS INT), CAST('1e2' AS INT), CAST('.5' AS INT), CAST('99999999999' AS INT), CAST('x' AS DECIMAL(5,2)), CAST('2024-13-01' AS DATE)
n > 4, n > 4.5, '3000000000' > i, d = '1.250', x = '1.005', ts > '2024-02', dt < ts, s > 0, ok = 'yes'
CASE WHEN ok THEN d ELSE 'n/a' END, nvl(x, ''), array(1, 'a'), coalesce(dt, 'none'), greatest(i, 2.5F)
dt IN ('2024-01-31 00:00:00', '2021-1-3'), n IN (7, 12), i IN ('07', '4'), nullif(n, 7)
year(s), date_add(s, 1), abs(s), round(s), substr('abc', s), to_timestamp(s), next_day(dt, 'x'), elt(9, 'a')
refused: CAST(double('nan') AS INT)
refused: CAST(d AS DECIMAL(38,0)) * 99999999999999999999999999999999999
INTERVAL 1 DAY / i
