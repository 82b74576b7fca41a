-- in: SELECT {} FROM sales
count(*), COUNT(DISTINCT state), SUM(amount), avg(units * 2), sum(amount) / count(1), round(avg(amount)), max(sales.day)
percentile(units, 0.5), count_if(units > 1), sum(CASE WHEN state = 'TX' THEN 1 ELSE 0 END), sum(id) FILTER (WHERE id <> 1)
-- in: SELECT {} FROM sales WHERE id = 1
ID, CAST(id AS STRING), date(day), CAST(id + 1 AS DOUBLE), (id), -id, 1, 'a', NULL, true, 1.50, DATE '2026-01-01', (SELECT 1)
upper(state), state || product, id IS NULL, id IN (1, 2), id = 1 AND units = 2, if(id > 1, 1, 0), coalesce(amount, 0), ceil(amount)
date_trunc('MONTH', day), year(day), datediff(day, day), date_format(day, 'yyyy'), array(1)[0], named_struct('p', 1).p
-- in: {}
SELECT `count(1)`, `sum(units)` FROM (SELECT count(*), sum(units) FROM sales)
