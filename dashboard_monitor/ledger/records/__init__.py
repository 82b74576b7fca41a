"""One class for each of the ledger's tables. A table's columns are its class's fields."""
