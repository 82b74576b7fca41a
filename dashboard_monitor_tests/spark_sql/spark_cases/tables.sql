-- Small tables with NULLs, halves, negatives, month ends and awkward text.

CREATE TABLE t AS
SELECT id, i, b, CAST(d AS DECIMAL(10,2)) AS d, x, s, n, dt, ts, ok, g FROM VALUES
    (1, 7, 3000000000L, 1.25, 1.005D, 'Texas', '12', DATE '2024-01-31', TIMESTAMP '2024-01-31 23:59:59.5', true, 'a'),
    (2, -7, -5L, -2.75, -2.5D, ' Straße é ', ' -3 ', DATE '2024-02-29', TIMESTAMP '2024-03-10 01:30:00', false, 'a'),
    (3, 0, 0L, 0.00, 0D, '', '0', DATE '2023-12-31', TIMESTAMP '2023-12-31 00:00:00', true, 'b'),
    (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (5, 25, 42L, 1234567.85, 12345678.9D, 'a_b%c,d,,e', '007', DATE '2021-01-03', TIMESTAMP '2024-11-03 12:05:09.123456', false, 'b'),
    (6, 4, 4L, 2.10, 0.0007D, 'NY-2024 ny', '5', DATE '1969-07-20', TIMESTAMP '1969-07-20 20:17:40.25', true, 'a')
AS v(id, i, b, d, x, s, n, dt, ts, ok, g);

CREATE TABLE nested AS
SELECT * FROM VALUES
    (1, array(3, 1, 2, 1), array('b', 'a'), map('s', 'Texas', 'n', NULL), named_struct('p', 1, 'q', 'x'),
        array(named_struct('k', 'a', 'v', 1.5), named_struct('k', 'b', 'v', 2.5)),
        '{"a": 1, "b": {"c": "x", "d": [1, 2.5, null]}, "e": null, "f": true}'),
    (2, array(5, NULL), array('c', NULL, ''), map('t', 'y'), named_struct('p', NULL, 'q', NULL), array(NULL), '[1, 2]'),
    (3, array(), array(), map(), named_struct('p', -3, 'q', 'say "hi"'), array(), 'not json'),
    (4, NULL, NULL, NULL, NULL, NULL, NULL)
AS v(id, a, w, m, st, items, j);

CREATE TABLE sales AS
SELECT id, state, product, CAST(amount AS DECIMAL(10,2)) AS amount, units, day FROM VALUES
    (1, 'TX', 'pen', 10.50, 1, DATE '2026-01-01'),
    (2, 'TX', 'ink', 20.25, 4, DATE '2026-01-02'),
    (3, 'NY', 'pen', 5.00, 10, DATE '2026-01-02'),
    (4, 'NY', 'pen', NULL, 2, DATE '2026-02-05'),
    (5, NULL, 'ink', 7.77, NULL, DATE '2026-02-06'),
    (6, 'CA', 'pad', 100.01, 30, DATE '2026-03-01'),
    (7, 'TX', 'pen', -3.10, 4, NULL)
AS v(id, state, product, amount, units, day);

CREATE TABLE states AS
SELECT * FROM VALUES ('TX', 'Texas'), ('NY', 'New York'), ('WA', 'Washington'), (NULL, 'Nowhere') AS v(state, name);

CREATE TABLE many AS
SELECT
    id,
    CAST((id * 7919 % 10007 - 3000) / 100 AS DECIMAL(9,2)) AS price,
    CAST(id * 31 % 17 AS INT) AS qty,
    (id * 104729 % 100003) / 1000 - 20 AS score,
    date_add(DATE '2023-12-20', CAST(id * 3 AS INT)) AS day,
    timestamp_seconds(1700000000 + id * 200017) AS at,
    concat(chr(65 + id % 26), '-', id * 37 % 1000, if(id % 5 = 0, ' x', '')) AS code,
    CASE WHEN id % 7 > 0 THEN id % 4 END AS bucket
FROM range(400);
