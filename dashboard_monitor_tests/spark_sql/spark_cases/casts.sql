-- in: SELECT {} FROM t ORDER BY id
CAST(2.7 AS INT), CAST(0.7D AS INT), CAST(d AS INT), CAST(x AS BIGINT), CAST(-0.9 AS SMALLINT), int(d), d::int
CAST(b AS INT)
CAST(double('nan') AS INT)
try_cast(b AS INT), try_cast(x AS TINYINT), try_cast(d AS DECIMAL(3,1)), try_cast(double('inf') AS INT)
CAST(d AS DECIMAL(3,1))
CAST(9.99 AS DECIMAL(2,1))
CAST(x AS DECIMAL(12,2)), CAST(d AS DECIMAL(10,1)), CAST(d AS DECIMAL), CAST(i AS DECIMAL(5,2)), decimal(x)
CAST(d AS DOUBLE), CAST(x AS FLOAT), CAST(ok AS INT), CAST(ok AS DOUBLE), CAST(i AS BOOLEAN), CAST(d AS BOOLEAN)
CAST(n AS INT), CAST(n AS DOUBLE), CAST(n AS DECIMAL(5,1)), bigint(n)
CAST(s AS INT)
CAST('1.5' AS INT)
string(i), string(b), string(d), string(x), string(dt), string(ts), string(ok), string(NULL), CAST(d AS VARCHAR(2))
string(1e7), string(1.5e-5), string(1e21), string(-1e-4), string(123456789012D), string(0.001D), string(0.05), string(1.1F)
string(double('nan')), string(double('-inf')), string(1e10F), string(-0.5), string(100D), string(CAST(0 AS DECIMAL(10,8)))
CAST(ts AS DATE), CAST(dt AS TIMESTAMP), CAST(ts AS BIGINT), CAST(ts AS DOUBLE), CAST(b AS TIMESTAMP), CAST(d AS TIMESTAMP)
CAST(dt AS INT)
CAST(i AS DATE)
CAST(CAST(s AS BINARY) AS STRING), CAST(s AS BINARY), DATE '2024-01-02'::string, CAST(ts AS TIMESTAMP_NTZ)
n = 12, n > 4.5, n = i, n IN (5, 7), n BETWEEN 1 AND 10, d = '1.25', ok = 'true'
s = 1
i = '1.5'
ok = 1
dt = '2024-01-31', dt > '2024-1-5', ts >= '2024-01-31', dt = ts, dt < ts, dt = '2024-01-31 10:00:00'
dt IN ('2024-01-31', '2021-01-03'), ts BETWEEN '2024-01-01' AND DATE '2024-03-10'
dt > 'soon'
dt > 5
coalesce(n, 1), coalesce(i, 1.5), coalesce(d, x), coalesce(dt, ts), coalesce(dt, '2000-01-01'), if(ok, i, b)
coalesce(i, 'none')
concat(i, '-', d, '-', x, '-', dt, '-', ts, '-', ok), length(d), upper(ok), substr(dt, 1, 7), i || i

-- in: SELECT v, {} FROM VALUES ('1'), (' 12 '), ('+5'), ('1.5'), ('1.'), ('.5'), ('1e2'), ('1_000'), ('0x10'), ('1,000'), (''), ('abc'), ('1d'), ('NaN'), ('-Infinity'), ('inf'), ('99999999999'), ('T'), ('no'), ('on') AS v(v)
try_cast(v AS INT), try_cast(v AS BIGINT), try_cast(v AS DOUBLE), try_cast(v AS DECIMAL(6,0)), try_cast(v AS BOOLEAN)

-- in: SELECT v, {} FROM VALUES ('2024'), ('2024-3'), ('2024-03-5'), (' 2024-03-05 '), ('2024-03-05T10:11:12'), ('2024-03-05 10:11'), ('2024-03-05 10'), ('2024-03-05 1:2:3.1234567'), ('2024-03-05 10:11:12Z'), ('2024-03-05T10:11:12.5+02:00'), ('2024-03-05 10:11:12 -0530'), ('2024-03-05 junk'), ('2024-02-30'), ('2024/03/05'), ('20240305'), ('24-03-05'), ('2024-03-05 24:00:00'), ('2024-13-01'), ('epoch '), (''), ('infinity') AS v(v)
try_cast(v AS DATE)
try_cast(v AS TIMESTAMP)
try_cast(v AS TIMESTAMP_NTZ)

-- in: SELECT {} FROM nested ORDER BY id
string(a), string(w), string(m), string(st), string(items), string(array(array(1), NULL))
CAST(a AS ARRAY<STRING>), CAST(array(1.7, -1.7) AS ARRAY<INT>), CAST(st AS STRUCT<u: DOUBLE, v: STRING>)
CAST(map('1', 2) AS MAP<INT, STRING>), CAST(NULL AS ARRAY<STRING>), CAST(NULL AS DATE)
refused: CAST('10:11:12' AS TIMESTAMP)
refused: CAST(id AS UUID)
