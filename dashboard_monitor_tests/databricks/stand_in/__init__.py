"""A Databricks workspace on the loopback interface, for the real SDK to talk to."""
