# The built-in rules. A project's own rules/alert_rules.yaml replaces this file.
# Rules seed the ledger by name, once: after that, the ledger's copy is the one in force.
rules:
  - name: tiles-agree
    type: CONSISTENCY
    severity: critical
    threshold: 0.1 # percent between two tiles of one metric

  - name: night-over-night
    type: ANOMALY
    threshold: 10 # percent against the night before

  - name: slice-against-its-week
    type: SLICE_DEVIATION
    threshold: 15 # percent against the slice's average over the 7 nights before

  - name: null-rate
    type: DRIFT
    threshold: 30 # points of null rate against the night before
