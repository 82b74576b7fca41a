SELECT f.*, a.name AS dest_name
FROM silver.flights f
LEFT JOIN silver.airports a ON f.dest = a.code
