"""What is built from what, from files to tables, datasets, widgets and dashboards."""
