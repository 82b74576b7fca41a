"""What has been told to whom, and what has yet to be: SQLite, or PostgreSQL for several containers."""
