"""`doctor --full`: every call and write that the monitor relies on, tried on made-up rows."""
