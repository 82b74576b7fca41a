"""Building tables, checking them, and publishing gold only once it has passed."""
