# Loads the project in DASHBOARD_MONITOR_PROJECT, or else the demo.
load_from:
  - python_module:
      module_name: dashboard_monitor.definitions
      location_name: dashboard_monitor
