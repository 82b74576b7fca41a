SELECT f.flight_id, f.flight_date, f.origin, f.carrier, f.tailnum, p.aircraft_built, p.seats
FROM silver.flights f
LEFT JOIN silver.planes p ON f.tailnum = p.tailnum
