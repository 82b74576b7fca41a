SELECT
  concat_ws('-', year, month, day, carrier, flight, origin) AS flight_id,
  make_date(year, month, day) AS flight_date,
  carrier, origin, dest, tailnum, distance, dep_delay, arr_delay,
  dep_time IS NULL AS cancelled
FROM bronze.flights
WHERE make_date(year, month, day) <= :date
