"""The governance app: server-rendered pages over the ledger."""
