SELECT state, sum(amount) AS amount FROM sales GROUP BY 1 ORDER BY amount DESC
SELECT upper(state) AS st, count(*) AS n FROM sales GROUP BY st ORDER BY st
SELECT state, 'all' AS kind, 5 AS five, sum(units) AS n FROM sales GROUP BY ALL ORDER BY ALL
SELECT 'x' AS k, 7 AS seven, count(*) AS n FROM sales GROUP BY 1, 2
SELECT state, sum(units) AS units FROM sales GROUP BY state HAVING units > 9 ORDER BY sum(amount)
SELECT state, sum(units) AS units FROM sales GROUP BY state HAVING max(units) > 4 ORDER BY state
SELECT units % 2 AS units, count(*) AS n FROM sales GROUP BY units ORDER BY units, n
SELECT date_format(day, 'yyyy-QQ') || '!' AS q, avg(amount) AS a FROM sales GROUP BY date_format(day, 'yyyy-QQ') ORDER BY 1
SELECT round(CAST(units AS DOUBLE) / 3, 1) AS r, count(*) AS n FROM sales GROUP BY round(CAST(units AS DOUBLE) / 3, 1) ORDER BY 1
SELECT state, product, grouping(state) AS gs, grouping_id(state, product) AS gid, sum(amount) AS a FROM sales
    GROUP BY ROLLUP (state, product) ORDER BY gid, state, product
SELECT state, product, count(*) AS n FROM sales GROUP BY state, product WITH CUBE ORDER BY 1, 2, 3
WITH dataset AS (WITH s AS (SELECT * FROM sales) SELECT * FROM s)
    SELECT grouping(state) AS g, state, product, sum(amount) FILTER (WHERE units > 1) AS a, skewness(units) AS k,
    dense_rank() OVER (PARTITION BY grouping(state) ORDER BY count(*) DESC) AS r
    FROM dataset GROUP BY GROUPING SETS ((state), (product), ()) ORDER BY 1, 2, 3
WITH dataset AS (SELECT id FROM sales ORDER BY amount DESC) SELECT id FROM dataset LIMIT 1 OFFSET 1
SELECT id, units * 2 AS twice, twice + 1 AS more, id + 1 AS units, units AS own FROM sales ORDER BY id
SELECT state, sum(amount) AS a, count(*) AS n, a / n AS mean FROM sales GROUP BY state ORDER BY state NULLS LAST
SELECT id AS k FROM sales WHERE k = 1
SELECT id FROM sales QUALIFY row_number() OVER (PARTITION BY state ORDER BY amount DESC) = 1 ORDER BY id
SELECT state, rank() OVER w AS r FROM sales WINDOW w AS (ORDER BY units) QUALIFY r <= 2 ORDER BY r
SELECT DISTINCT * FROM (SELECT state, product FROM sales) ORDER BY state DESC, product
SELECT * EXCEPT (amount, day) FROM sales ORDER BY id LIMIT 2
SELECT s.id, name FROM sales s JOIN states ON s.state = states.state ORDER BY 1
SELECT s.id, n.name FROM sales s LEFT JOIN states n ON s.state <=> n.state ORDER BY 1
SELECT * FROM sales FULL JOIN states USING (state) ORDER BY id, name
SELECT states.*, sales.state AS own FROM sales RIGHT JOIN states USING (state) ORDER BY id, name
SELECT * FROM sales NATURAL JOIN states ORDER BY id
SELECT * FROM states LEFT SEMI JOIN sales ON sales.state = states.state ORDER BY name
SELECT * FROM states ANTI JOIN sales USING (state) ORDER BY name
SELECT count(*) AS n FROM sales, states CROSS JOIN t
SELECT count(*) AS n FROM sales a LEFT JOIN (states b JOIN sales c ON b.state = c.state) ON a.id = c.id
SELECT state FROM sales JOIN states ON sales.state = states.state
SELECT name, (SELECT sum(amount) FROM sales WHERE sales.state = states.state) AS a FROM states ORDER BY name
SELECT name FROM states s WHERE NOT EXISTS (SELECT 1 FROM sales WHERE state = s.state) ORDER BY name
SELECT name, state IN (SELECT state FROM sales WHERE state > 'A') AS sold FROM states ORDER BY name
SELECT name, state NOT IN (SELECT state FROM sales WHERE state > 'A') AS unsold FROM states ORDER BY name
SELECT name FROM states WHERE state NOT IN (SELECT state FROM sales)
SELECT id FROM sales WHERE (state, units) IN (SELECT state, max(units) FROM sales GROUP BY state) ORDER BY id
SELECT (SELECT id FROM sales) AS one
SELECT name, top FROM states, LATERAL (SELECT max(units) AS top FROM sales WHERE sales.state = states.state) ORDER BY name
SELECT id AS v FROM sales WHERE id < 3 UNION ALL SELECT amount FROM sales WHERE id < 3 UNION ALL SELECT NULL ORDER BY v
SELECT state FROM sales UNION SELECT state FROM states ORDER BY 1 LIMIT 3
SELECT state FROM sales EXCEPT ALL SELECT state FROM states INTERSECT SELECT 'TX' ORDER BY state
(SELECT id FROM sales ORDER BY id DESC LIMIT 1) UNION ALL (SELECT '5')
VALUES (1, 'a'), (2.5, NULL)
SELECT * FROM (VALUES (1), (2)) AS v(n), range(2) ORDER BY n, id
WITH a(n) AS (SELECT 1), sales AS (SELECT n + 1 AS n FROM a) SELECT * FROM sales, a
SELECT id, v FROM nested LATERAL VIEW explode(a) e AS v WHERE v > 1 ORDER BY id, v
SELECT id, e.key, value, pos FROM nested LATERAL VIEW OUTER explode(m) e LATERAL VIEW OUTER posexplode(w) p ORDER BY 1, 2, 4
SELECT n.id, x.col FROM nested n, LATERAL explode(n.w) x ORDER BY 1, 2
SELECT * FROM explode(array(1, 2)) AS e(v)
SELECT inline(array(named_struct('metric', 'sum', 'value', sum(units)), named_struct('metric', 'n', 'value', count(*)))) FROM sales
SELECT * FROM (SELECT state, product, units FROM sales) PIVOT (sum(units) FOR product IN ('pen', 'ink' AS inks)) ORDER BY state
SELECT * FROM (SELECT state, product, units FROM sales) PIVOT (count(units) AS n, max(units) FOR product IN ('pen', 'pad')) ORDER BY 1
SELECT * FROM (SELECT id, units, amount FROM sales) UNPIVOT (v FOR k IN (units, amount AS money)) ORDER BY id, k
SELECT /*+ BROADCAST(states) */ count(*) AS `a "b" c` FROM IDENTIFIER('sta' || 'tes') WHERE IDENTIFIER('state') > 'A';
SELECT id FROM sales SORT BY id DESC
SELECT id FROM sales WHERE product IN (SELECT v FROM LATERAL VIEW explode(split('ink,pad', ',')) AS v) ORDER BY id
SELECT id, pos, key, value::string AS v FROM nested, LATERAL variant_explode(try_parse_json(j)) WHERE key IS DISTINCT FROM 'b' ORDER BY 1, 2
SELECT * FROM missing
SELECT nothing FROM sales
SELECT FROM WHERE
refused: WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT * FROM r
refused: SELECT * FROM sales TABLESAMPLE (50 PERCENT)
refused: SELECT * FROM sales VERSION AS OF 1
refused: SELECT * FROM sales CLUSTER BY id
refused: SELECT current_user()
refused: SELECT current_user
refused: SELECT is_account_group_member('admins')
refused: SELECT ai_query('model', state) FROM sales
