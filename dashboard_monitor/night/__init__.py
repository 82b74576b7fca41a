"""The stages of a night's monitoring, from a project's files to its ledger."""
