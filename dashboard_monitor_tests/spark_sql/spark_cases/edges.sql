-- Combinations that cut across the other files.
-- in: SELECT {} FROM t ORDER BY id
round(100 * d / 7, 2) || '%', concat('$', format_number(d / 1000, 1), 'K')
round(x * 100) / 100, round(CAST(x AS FLOAT), 2)
CAST(x * 100 AS INT) / 100.0
round(d / 3, 4) * 3, round(i / 3.0, 3)
d / 1e3, d / 1000000, d / 1024 / 1024 / 1024
b / 1024 / 1024, b * 1.0 / 1024 / 1024
(d - 1) / nullif(d + 1, 0) * 100
CASE WHEN ok THEN d ELSE 0 END / 3, coalesce(d, 0) * 1.1
CASE WHEN i = 0 THEN NULL ELSE b / i END + CASE WHEN i = 0 THEN 0 ELSE b / i END
coalesce(1, 1 / i) + coalesce(2, 1 / i)
i <> 0 AND 10 / i > 1
i = 0 OR 10 / i > 1
x % 2, x % -0.3, -7.5 % 2, pmod(x, 2), pmod(i, -3)
-x, 0 * -1D, string(-x), string(round(-0.2D)), string(ceil(-0.2D))
abs(-2147483648)
-CAST(-128 AS TINYINT)
-9223372036854775808 DIV -1
CAST(i AS TINYINT) * CAST(i AS TINYINT)
CAST(x AS FLOAT) = x, CAST(0.1 AS FLOAT) = 0.1, CAST(1.1F AS DOUBLE), CAST(1.1F AS DECIMAL(12,10))
d = x, d > 1.249999999999, b = 3e9, 9007199254740993 = 9007199254740992D
d IN (1.25, 2.1), i IN (7.0, 4.5), x IN (0, 1.005), i IN ('7', 4)
CAST(d AS DECIMAL(38,10)) / CAST(3 AS DECIMAL(38,10)) * 100
CAST(d AS DECIMAL(20,4)) * CAST(d AS DECIMAL(20,4)) * CAST(1.5 AS DECIMAL(20,4))
try_divide(d, d - 1.25), try_add(d, 1), try_divide(n, 2), try_multiply(x, 2)
try_add(dt, 1), try_subtract(ts, INTERVAL 1 DAY), try_divide(INTERVAL 1 DAY, i)
refused: try_multiply(CAST(d AS DECIMAL(38,0)), 99999999999999999999999999999999999)
ceil(x / 10) * 10, floor(d / 10) * 10, floor(-0.5), ceil(0.1), ceil(n)
round(1234.5678, -2), round(0.5), round(-0.5), round(99.99, 1), round(15, -1), round(1e15 + 0.5)
round(x, 10), round(x / 3, 15), round(1e-20, 25)
power(2, 10), power(d, 2), sqrt(d), exp(ln(10)), log(10, 1000), log(1, 5)
sign(i), abs(n), isnan(n), isnan(d), nanvl(i, 0), nanvl(1.5F, 2F)
1 / 3 * 3 = 1, 0.1 + 0.2 = 0.3, 0.1D + 0.2D = 0.3D, 5 - -2, - -2, 2 * -i
NOT i > 0 AND ok, NOT ok = false, i > 0 = ok, NOT i IS NULL, NOT i BETWEEN 1 AND 5
i BETWEEN 5 AND NULL, i NOT IN (1, NULL), NULL = NULL, NULL <=> NULL, NULL IN (1)
CASE i WHEN NULL THEN 'n' WHEN '7' THEN 'seven' ELSE i END
CASE WHEN ok THEN 1 ELSE '2' END, CASE WHEN ok THEN dt ELSE ts END
CASE WHEN NULL THEN 1 END
nullif(d, 0), nullif(n, 12), nullif(NULL, 1), nvl(NULL, NULL), nvl(dt, ts)
greatest(x, double('nan')), least(x, double('nan')), greatest(ok, false), least(dt, DATE '2024-01-01')
greatest(dt, '2024-01-01')
string(x * 1e3), string(x / 1e3), string(1 / 3), string(CAST(x AS FLOAT)), string(1e7 - 1), string(2e-3)
string(d / 3), string(d * 0.001), string(CAST(x AS DECIMAL(38,18))), string(-0.001), string(1e2BD)
string(ts - INTERVAL 0.5 SECONDS), string(timestamp(dt)), string(DATE '0099-01-02'), string(date_trunc('MONTH', dt))
CAST('  1e2 ' AS FLOAT), CAST('-.5' AS DECIMAL(3,2)), CAST('1.005' AS DECIMAL(4,2)), CAST('+007' AS TINYINT)
CAST('TRUE' AS BOOLEAN), CAST(0.0 AS BOOLEAN), CAST(true AS DECIMAL(3,1)), CAST(x AS BOOLEAN)
CAST(x AS DECIMAL(10,0)), CAST(0.5D AS DECIMAL(1,0)), CAST(double('nan') AS DECIMAL(5,1)), CAST(x AS DECIMAL(30,20))
CAST(1e20 AS DECIMAL(10,0))
CAST(2147483647.9 AS INT), CAST(-2147483648.9D AS INT), CAST(ts AS DECIMAL(20,3)), CAST(1.5D AS TIMESTAMP)
try_cast(dt AS INT)
CAST(INTERVAL 36 HOURS AS INTERVAL DAY), CAST(i AS INTERVAL DAY), CAST(INTERVAL 2 YEARS AS INT)
substr(s, -1, 5), substr(s, 100), substr(s, 0), substr(s, -100, 97), substr(b, 1, 2), substr(s, 1, 0), substr(s, 2, NULL)
substring(s, instr(s, ',') + 1, length(s) - instr(s, ',')), substring(s, 1, instr(s, ',') - 1)
left(s, NULL), right(s, 100), lpad(s, NULL, 'x'), lpad(s, 8, 'ab'), rpad(s, 8, 'ab'), lpad(s, 0, 'x'), repeat(s, -1)
initcap('hELLO wORLD-wide o\'neil  x_y'), initcap('élan'), upper('ǆ ÿ µ'), length('👍🏽'), left('👍🏽x', 1)
trim(NULL), trim('' FROM s), trim(TRAILING 'e ' FROM s), rtrim('e ', s), trim(BOTH FROM s), trim(i)
replace(s, NULL, 'x'), replace('aaa', 'aa', 'b'), translate('aab', 'aa', 'xy'), translate(s, '', 'x')
locate('', s), locate('e', s, 0), locate('é', s), position('a', s, 2), instr(s, NULL), locate('', s, 3)
split(s, ' '), split(s, '\\s+'), size(split(s, ','))
refused: split(s, '|')
split(s, '\\|'), split('a.b', '.'), split(',a,', ',', 0), split('a1b22c', '\\d+', 2), split(s, '^T')
split_part(s, '', 1), split_part('a||b', '||', 2), substring_index('a.b.c', '.', -5)
refused: substring_index('aaa', 'aa', -1)
concat_ws(',', i, d, x, dt, ok), concat_ws(',', NULL, NULL), concat_ws('', array(), array(NULL)), concat_ws(',')
s LIKE '', s LIKE '%', s LIKE NULL, 'a\nb' LIKE 'a_b', 'a\\b' LIKE 'a\\\\b', i LIKE '%7', s ILIKE '%STRAßE É%', '[a]' LIKE '[a]'
s RLIKE '', s RLIKE '^$', n RLIKE '\\b12\\b'
refused: s RLIKE '[[:alpha:]]'
s RLIKE '[\\w-]+ \\w', s RLIKE '\\Q%c\\E', s RLIKE '^\\s', s RLIKE '\\p{L}\\s$', s RLIKE 'a{2,}|e{1}', s RLIKE '[$.]'
s RLIKE '('
regexp_replace(s, '^', '>'), regexp_replace(s, '$', '<'), regexp_replace(s, '^.', 'X'), regexp_replace(s, '(a)|(e)', '[$2]')
refused: regexp_replace(s, '\\b', '|')
regexp_replace(s, '[aeiou]', g), regexp_replace(s, 'e', '\\\\1'), regexp_replace(s, ',+', '$0$0'), regexp_replace(i, '-', '')
regexp_replace(s, '(e)', '$2')
regexp_extract(s, '(?<year>\\d{4})'), regexp_extract(s, '^(.*?),'), regexp_extract('a\n', '(a)$'), regexp_extract(s, '(a|ab)(c|bcd)?', 0)
regexp_extract(s, '\d+', 0), s RLIKE '\w', 'a\qb', '\101', '\x41'
ascii('é'), chr(233), chr(256), chr(0) = '', hex(-1), hex(255), bin(-1), md5(string(i)), sha2(s, 0)
format_number(-0.004, 2), format_number(0.5, 0), format_number(2.5D, 0), format_number(1e10, 1), format_number(x, '#.##')
format_number(n, 1)
format_number(double('nan'), 2), format_number(double('inf'), 0)
format_string('%s|%10s|%-5s|%s', d, g, i, x), format_string('%d%%', id), format_string('%.1f', -0.04D), format_string('%f', x)
format_string('%.2f', d)
'B' < 'a', 'é' > 'z', 'a' = 'a ', '' < ' ', '10' < '9'
dt + INTERVAL 1 MONTH - INTERVAL 1 DAY, last_day(add_months(dt, -1)) + 1, date_trunc('MONTH', dt) - INTERVAL 1 MONTH
dt - INTERVAL 24 HOURS, dt + INTERVAL '1' WEEK
dt + INTERVAL '1 month', dt - INTERVAL '7 days', dt + INTERVAL '+1' YEAR, dt + INTERVAL - '2' DAY, dt - interval 1 quarter
dt - INTERVAL '7 days', dt + INTERVAL '+1' YEAR, dt + INTERVAL - '2' DAY, dt - i * INTERVAL '1' MONTH
date_sub(dt, dayofweek(dt) - 1), date_add(dt, '3'), date_add('2024-01-31', 1), date_add(dt, NULL), add_months(dt, 1.9)
date_add(dt, 1.5)
ts + 1
ts - ts, (ts - dt) / 2, (ts - dt) * 1.5, abs(dt - DATE '2024-02-01'), (ts - dt) > INTERVAL '1' HOUR
(ts - dt) / INTERVAL 1 HOUR
datediff(SECOND, ts, dt), datediff(MINUTE, dt, ts), datediff(MONTH, DATE '2024-03-31', dt), datediff(YEAR, dt, DATE '2025-02-28')
timestampdiff(MONTH, ts, TIMESTAMP '2024-02-29 23:59:59.9'), timestampdiff(MONTH, TIMESTAMP '2024-03-31 01:00:00', dt)
timestampdiff(MONTH, TIMESTAMP '2024-01-15 12:00:00', TIMESTAMP '2024-02-15 11:00:00'), timestampdiff(DAY, '2024-01-01', ts)
timestampadd(YEAR, 1, dt), timestampadd(SECOND, b, ts), timestampadd(DAY, 1.7, '2024-01-01'), timestampadd(DAYOFYEAR, 1, dt)
months_between(TIMESTAMP '2024-03-31 10:00:00', dt), months_between('2024-03-30', dt), floor(months_between(ts, dt) / 12)
unix_timestamp(ts) - unix_timestamp(dt), (CAST(ts AS LONG) - CAST(timestamp(dt) AS LONG)) / 3600, from_unixtime(b / 1000)
unix_timestamp('2024-01-02', 'yyyy-MM-dd'), unix_timestamp(ts, 'yyyy'), from_unixtime('86400'), to_date(from_unixtime(b))
to_date(20240305, 'yyyyMMdd'), to_date('2024-3-5', 'yyyy-M-d'), to_date('March 5, 2024', 'MMMM d, yyyy'), to_date(NULL), to_date(NULL, 'yyyy')
to_date('2024-03-05 10:00:00', 'yyyy-MM-dd')
to_timestamp('12:30 AM', 'hh:mm a'), to_timestamp('2024-03-05', 'yyyy-MM-dd[ HH:mm]'), try_to_timestamp('2024-03-05t01', "yyyy-MM-dd'T'HH")
try_to_timestamp('Mar 5 2024', 'MMMM d yyyy'), try_to_timestamp(' 2024', 'yyyy'), try_to_timestamp('24', 'y')
refused: to_date('202435', 'yyyyMd')
date_format(dt, 'y-M-d'), date_format(ts, 'hh:mm a'), date_format(ts, 'S SS'), date_format(ts, "''yy"), date_format(ts, ''), date_format(dt, 'yyyyMMdd') + 1
date_format(DATE '0099-01-02', 'yyyy y yy')
date_format(dt, 'MMMMM')
date_trunc('week', ts), date_trunc('Year', '2024-05-06'), date_trunc(NULL, ts), trunc('2024-05-06', 'QUARTER'), date_trunc('DAY', dt) = dt
extract(MONTH FROM '2024-05-06'), date_part('YEAR', NULL), extract(MINUTE FROM dt)
extract(MONTH FROM INTERVAL 30 MONTHS), date_part('s', ts - dt), extract(HOUR FROM INTERVAL 30 HOURS)
extract(DAY FROM INTERVAL 30 HOURS)
extract(MONTH FROM INTERVAL 2 YEARS)
weekofyear('2021-01-01'), dayofweek('2024-01-07 10:00:00'), year(ts) * 100 + month(ts), hour('2024-01-01T05:00:00+02:00')
make_date(year(dt), month(dt), 1), make_date('2024', '1', '2'), make_timestamp(2024, 12, 31, 23, 59, 60)
next_day(dt, 'xx')
DATE '2024-1-5', TIMESTAMP '2024-01-05', TIMESTAMP '2024-01-05T01:02:03Z', DATE '2024-01-05 10:00:00', TIMESTAMP_NTZ '2024-01-05 01:02:03'
ts <= DATE '2024-01-31', ts BETWEEN dt AND dt + 1, dt IN (TIMESTAMP '2024-01-31 00:00:00'), string(dt) = dt, dt LIKE '2024%'

-- in: SELECT {} FROM nested ORDER BY id
size(filter(w, v -> v <> '')), transform(a, (value, index) -> (index / 10 AS at, value)), transform(a, id -> id + 1)
transform(a, ((value, index) -> value * index)), filter(a, (v -> v > 1))
array_contains(array('All'), 'All') OR array_contains(w, 'x'), array_contains(array(), 1)
array_contains(a, NULL)
array_contains(a, '1')
array_contains(array(DATE '2024-01-01'), TIMESTAMP '2024-01-01 00:00:00'), array(1, '2'), array(array(1), array(2.5))
array_distinct(array(NULL, 1, NULL)), array_except(w, array(NULL)), array_position(w, ''), array_max(array()), array_remove(w, NULL)
array_join(array(NULL), ','), array_join(array(1.0, 2.50), ';'), array_join(CAST(NULL AS ARRAY<STRING>), ','), array_repeat('a', -1)
sort_array(items), array_sort(w), sort_array(array(struct(2, 'a'), struct(1, NULL), struct(NULL, 'z'), struct(1, 'b')))
array(1, NULL) < array(1, 2), struct(1, NULL) < struct(1, 2), array(NULL) = array(NULL), st = struct(1, 'x'), st IS NULL
array_min(array(struct(1, NULL), struct(1, 2))), greatest(array(NULL), array(1))
m[NULL], map(1, 'a')[1L], map(1.5, 'a')[1.5], map('a', 1, 'b', 2.5), map_keys(map()), m IS NULL, element_at(m, 'S')
map(NULL, 1)
get(items, 0).v, items.v, try_element_at(items, 1).k, named_struct('a', st).a.q, struct(st.p, st.q), struct(*).id
aggregate(a, 0L, (s, v) -> s + coalesce(v, 0)), aggregate(a, CAST(array() AS ARRAY<INT>), (s, v) -> array_prepend(s, v))
aggregate(items, 0.0, (s, e) -> s + e.v)
slice(a, 1, 0), slice(a, -1, 1), sequence(3, 3, 0), sequence(1L, 3), flatten(array(array(1), NULL))
to_json(map(1, array(1.0D, NULL))), to_json(struct('a\nb/é\u0001' AS s, 0.10 AS d, 1.5F AS f)), to_json(named_struct('a', NULL))
get_json_object('{"a": "x\\ny", "n": 1.0, "big": 12345678901234567890, "e": 1e-7}', '$.e'), get_json_object('{"a": 10.50}', '$.a')
get_json_object('{"a": [null], "a b": 1}', '$.a[0]'), get_json_object('{"a b": 1}', '$.a b'), get_json_object(j, '$'), get_json_object(j, '$.a.b')
refused: get_json_object('{"a": 1} x', '$.a')
get_json_object('{"a": 1,}', '$.a'), get_json_object('{"a": NaN}', '$.a'), get_json_object('{"a":1,"a":2}', '$.a')
from_json('{"A": 1, "n": 2.50, "d": "2024-01-02"}', 'a INT, n DECIMAL(5,1), d DATE'), from_json('{"a": 1.10}', 'a STRING'), from_json('', 'a INT')
from_json('[{"a": 1}, null]', 'ARRAY<STRUCT<a: BIGINT>>'), from_json('{"a": 1}', 'ARRAY<STRUCT<a: BIGINT>>'), from_json('null', 'a INT')
try_parse_json(j):e IS NULL, try_parse_json(j):b.d[1]::int, try_parse_json(j):f::boolean, string(try_parse_json(j):b), try_parse_json(j):A
string(parse_json('{"b": 1.50, "a": 2}')), parse_json('"x"') AS x, parse_json('1.10')::string, parse_json('1.10')::decimal(5,2)

-- in: SELECT {} FROM sales
sum(amount) / sum(units), avg(amount / units), sum(amount * 0.075), avg(amount) * 100, avg(units) / 3, sum(units) * 1.0 / count(*)
sum(CASE WHEN state = 'TX' THEN amount ELSE 0 END) / nullif(sum(amount), 0) * 100
avg(CASE WHEN state = 'TX' THEN 1.0 ELSE 0.0 END), avg(CAST(state = 'TX' AS INT)), sum(if(units > 3, 1, 0)) / count(1)
count(DISTINCT CASE WHEN units > 1 THEN state END), count(DISTINCT *), count(DISTINCT struct(state, product)), count(1, 2)
max(day) - min(day), datediff(max(day), min(day)), avg(datediff(DATE '2026-04-01', day)), avg(day - DATE '2026-01-01')
max(struct(units, state)), min(struct(units, state)).state, min(array(units, id)), max_by(state, struct(day, id))
avg(day)
refused: median(day - DATE '2026-01-01')
refused: percentile(units, 0.5, 2)
percentile(amount, 1), percentile(units, '0.5'), percentile_approx(units, 0.25), percentile_approx(amount, 0), percentile_approx(id, 3 / 7)
percentile_cont(0.25) WITHIN GROUP (ORDER BY amount DESC), percentile_disc(0.3) WITHIN GROUP (ORDER BY amount)
stddev(amount) / avg(amount), variance(1), stddev_pop(units) FILTER (WHERE id = 1), covar_samp(id, units) FILTER (WHERE id = 1)
regr_r2(1, id), regr_r2(id, 1), regr_slope(id, 1), regr_sxy(id, units), regr_syy(id, units), regr_avgy(id, units)
sum(CAST(amount AS FLOAT)), avg(CAST(units AS TINYINT)), sum(CAST(units AS TINYINT)), max(NULL), avg(NULL), bool_or(NULL)
array_join(sort_array(collect_set(state)), ', '), size(collect_list(DISTINCT product)), string_agg(product), listagg(DISTINCT 'x', '-')
first(amount) FILTER (WHERE id > 3), last(day), last(day, true), mode(units), min_by(id, amount) FILTER (WHERE state = 'NY')
skewness(amount + 1000000), kurtosis(DISTINCT units), skewness(units) FILTER (WHERE state = 'TX')

-- in: {}
SELECT state, count(*) FROM sales GROUP BY state HAVING count(*) > 1 AND state IS NOT NULL ORDER BY count(*) DESC
SELECT 1 AS one FROM sales HAVING count(*) > 100
SELECT id FROM sales HAVING id > 5
SELECT -id AS id FROM sales ORDER BY id + 0 LIMIT 2
SELECT -id AS id FROM sales ORDER BY sales.id LIMIT 2
SELECT id FROM sales ORDER BY 'x', (1) DESC LIMIT 2
SELECT DISTINCT state FROM sales ORDER BY id
SELECT state, count(*) FROM sales GROUP BY (1) ORDER BY 1
SELECT 'none' AS k, count(*) FROM sales WHERE false GROUP BY ALL
SELECT state, count(*) FROM sales WHERE false GROUP BY ROLLUP (state)
SELECT coalesce(state, 'All') AS state, sum(units) FROM sales GROUP BY ROLLUP (state) ORDER BY 1, 2
SELECT state, product, count(state) FROM sales GROUP BY state, product GROUPING SETS ((state), (product)) ORDER BY 1, 2, 3
SELECT state, sum(units) AS units, sum(sum(units)) OVER (ORDER BY state) AS run FROM sales GROUP BY state ORDER BY state
SELECT state, sum(units) AS n FROM sales GROUP BY ALL QUALIFY rank() OVER (ORDER BY n DESC) = 1
SELECT state, sum(units) AS n, rank() OVER (ORDER BY state) AS r FROM sales GROUP BY ALL ORDER BY 1
SELECT id, lag(id) OVER (ORDER BY id) AS before, id - before AS gap FROM sales ORDER BY id
SELECT id, sum(units) OVER (ORDER BY day DESC RANGE BETWEEN 1 PRECEDING AND CURRENT ROW) FROM sales ORDER BY id
SELECT id, count(DISTINCT state) OVER () FROM sales ORDER BY id
SELECT id, lag(units, 1, 0.5) OVER (ORDER BY id), lead(day, -1) OVER (ORDER BY id), lag(state, 1, 0) OVER (ORDER BY id) FROM sales ORDER BY id
SELECT id, rank() OVER (ORDER BY 1), sum(id) OVER (PARTITION BY 1 ORDER BY NULL) FROM sales ORDER BY id
SELECT id FROM nested ORDER BY a, id
SELECT id FROM nested ORDER BY st DESC, id
SELECT count(*) FROM (SELECT DISTINCT x FROM VALUES (0D), (-0D), (double('nan')), (double('nan')) AS v(x))
SELECT count(*) FROM (SELECT DISTINCT m FROM nested)
SELECT count(*) FROM t JOIN sales ON t.n = sales.id
SELECT sum(r) FROM (SELECT CAST(s AS INT) AS r FROM (SELECT s FROM t UNION ALL SELECT n FROM t) WHERE s RLIKE '^\\d+$') WHERE r > 1
SELECT name, (SELECT count(*) FROM sales WHERE sales.state = states.state) FROM states ORDER BY 1
SELECT id FROM sales s WHERE amount > (SELECT avg(amount) FROM sales WHERE product = s.product) ORDER BY 1
SELECT id FROM sales WHERE (state, units) NOT IN (SELECT state, 4 FROM states WHERE state = 'TX') ORDER BY 1
SELECT (state IN (SELECT state FROM sales)) IS NULL FROM states ORDER BY name
SELECT id FROM sales WHERE (state, product) IN (('TX', 'pen'), (string(NULL), 'ink')) ORDER BY 1
SELECT day FROM sales WHERE id = 1 UNION SELECT '2026-01-01' UNION ALL SELECT TIMESTAMP '2026-01-01 01:00:00' ORDER BY 1
SELECT 1 AS a, 2 AS a UNION ALL SELECT 3, 4 LIMIT 1 OFFSET 1
SELECT a FROM (SELECT 1 AS a, 2 AS A)
SELECT d, count(id) FROM (SELECT explode(sequence(DATE '2026-01-01', DATE '2026-01-03')) AS d) LEFT JOIN sales ON day = d GROUP BY d ORDER BY d
SELECT DISTINCT explode(w) AS v FROM nested ORDER BY v LIMIT 3
SELECT id, explode(a) FROM nested LIMIT 2
SELECT * FROM sales PIVOT (avg(amount) FOR (state, product) IN (('TX', 'pen') AS tx_pen)) ORDER BY id
SELECT * FROM (SELECT state, product FROM sales) PIVOT (count(*) FOR state IN ('TX', NULL, 'ZZ')) ORDER BY 1
WITH p AS (SELECT max(day) AS last FROM sales) SELECT count(*) FROM sales, p WHERE day > last - 30
SELECT * FROM sales a JOIN sales b USING (id, state) JOIN states USING (state) ORDER BY id LIMIT 1

-- in: SELECT {} FROM t ORDER BY id
regexp_extract(n, 'a'), regexp_extract_all(n, 'a'), pmod(n, 5), i | NULL
transform_keys(map(1, 2), k -> k)
like(s, 'a', 'xy')
-- in: SELECT {} FROM t
regr_avgx(i, d), regr_avgy(d, nullif(i, 7))
-- in: SELECT {} FROM t ORDER BY id
nullifzero(n), hex(dt), try_to_date(i), to_date(2024), format_number(NULL, 0), unix_date(dt), dt - '2024-01-01', '2024-01-01' - ts
unix_seconds(dt)
concat_ws(',', map(1, 2))
CAST(i AS DECIMAL(0))
-- in: SELECT {} FROM VALUES (false), (true) AS x(a), VALUES (false), (true) AS y(b), VALUES (false), (true), (NULL) AS z(c) ORDER BY x.a, y.b, z.c
false = false < false, a = b < c, a != b >= c, a == b <= c, a <> b > c, a < b = c, a = (b < c), a = b < c <= a != b > c
a <=> b < c, a <=> (b < c), a <=> (b) < c, a < b <=> c, a = b <=> c > a, c <=> c <=> a, NOT a = b < c
a = b IN (c, true), a < b NOT IN (c), a <=> c IN (b), a = (b IN (c, true)), a = b < c IS NULL, a = b < c IS DISTINCT FROM a = b < c
a = b BETWEEN c AND a, a BETWEEN b AND c = a, a NOT BETWEEN b AND c <=> a < b, a > b NOT BETWEEN c AND a = b, (a BETWEEN b AND c) = a
a = b LIKE 't%', a < b NOT ILIKE 'T%', a = b RLIKE '^t', a != b NOT LIKE 't%' ESCAPE '/', a = b LIKE ANY ('t%', 'x'), a = like('x', 'x')
