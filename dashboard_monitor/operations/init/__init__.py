"""Starting a project around existing dashboards."""
