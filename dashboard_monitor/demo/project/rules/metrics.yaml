metrics:
  on_time_rate: {titles: [On-Time Rate, Punctuality], owner: operations-analytics}
  cancellation_rate:
    titles: [Cancellation Rate]
    owner: operations-analytics
    reference: SELECT count_if(cancelled) / count(*) FROM gold.flights WHERE flight_date = :date
