SELECT
  flight_date, origin, carrier,
  count(*) AS flights,
  count_if(cancelled) AS cancellations,
  count(arr_delay) AS arrivals,
  count_if(arr_delay < 15) AS on_time_arrivals
FROM silver.flights
GROUP BY flight_date, origin, carrier
