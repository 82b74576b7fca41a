metrics:
  on_time_rate: {titles: [On-Time Rate, Punctuality], owner: operations-analytics}
  cancellation_rate: {titles: [Cancellation Rate], owner: operations-analytics}
