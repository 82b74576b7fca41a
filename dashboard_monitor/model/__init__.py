"""The ideas that every layer shares: series, observations, results and incidents. Nothing here reads or writes."""
