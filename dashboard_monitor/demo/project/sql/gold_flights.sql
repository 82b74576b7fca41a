SELECT f.*, p.aircraft_built, p.seats, a.name AS dest_name
FROM silver.flights f
LEFT JOIN silver.planes p ON f.tailnum = p.tailnum
LEFT JOIN silver.airports a ON f.dest = a.code
