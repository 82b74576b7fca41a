SELECT f.flight_id, f.flight_date, f.origin, f.carrier, f.tailnum, p.year AS aircraft_built, p.seats
FROM silver.flights f
LEFT JOIN bronze.planes p ON f.tailnum = p.tailnum
