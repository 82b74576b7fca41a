"""From what the ledger says of a night to what people are told of it."""
