"""Every check result and flag as one JSON event, and the sinks that take them."""
