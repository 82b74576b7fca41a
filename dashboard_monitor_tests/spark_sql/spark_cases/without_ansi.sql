-- ansi_mode: false
-- in: SELECT {} FROM t ORDER BY id
b / i, d / i, x / 0, b % i, b DIV i, d % 0, pmod(b, i)
CAST(s AS INT), CAST('1.9' AS INT), CAST(s AS DOUBLE), CAST(s AS DATE), CAST(s AS BOOLEAN), CAST(d AS DECIMAL(3,1))
n + 1, n + n, n / 2, n * d, s + 1, '1.5' = 1, n = 12.0, s = 1, dt > 'soon', dt = '2024-01-31', n IN (7, 12)
coalesce(n, 1), coalesce(i, 'none'), if(ok, dt, 'never'), i + 1.5F
array(1)[5], element_at(array(1), 5), size(CAST(NULL AS ARRAY<INT>)), make_date(2023, 2, 29), to_date(s, 'yyyy'), unix_timestamp(s)
refused: i * 2147483647
refused: CAST(b AS INT)
refused: ok = 1
