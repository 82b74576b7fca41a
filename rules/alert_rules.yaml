# The built-in rules. A project's own rules/alert_rules.yaml replaces them, unless it says `built_in: true`.
# Rules seed the ledger by name, once: after that, the ledger's copy is the one in force.
# Every matching rule is evaluated, and the worst severity stands. docs/detection.md lists every key.
rules:
  - name: tiles-agree
    type: CONSISTENCY
    severity: critical
    threshold: 0.1 # percent between two tiles of one metric

  - name: tile-band
    type: ANOMALY
    band: {min_percent: 4}

  - name: three-sigma # a second opinion, for the record
    type: ANOMALY
    severity: info
    band: {method: plain, width: 3, min_percent: 1}

  - name: slice-band
    type: SLICE_DEVIATION
    band: {min_percent: 15}

  - name: settled-periods
    type: RESTATEMENT

  - name: row-count-band
    type: DRIFT
    watch: row_count
    band: {min_percent: 10}

  - name: null-rate-band
    type: DRIFT
    watch: null_rate
    band: {min_absolute: 10, while_learning: 30}

  - name: duplicates-band
    type: DRIFT
    watch: duplicates
    direction: up
    band: {min_absolute: 10, while_learning: 30}

  - name: mean-band
    type: DRIFT
    watch: mean
    band: {min_percent: 10}

  - name: category-mix-band
    type: DRIFT
    watch: category_mix
    band: {min_absolute: 10, while_learning: 30}

  - name: skewness-band
    type: DRIFT
    watch: skewness
    severity: info
    band: {width: 6, min_absolute: 1, while_learning: 10}

  - {name: columns-change, type: DRIFT, watch: columns}
  - {name: governed-tile-edited, type: DRIFT, watch: definition}
  - {name: new-profile-alert, type: DRIFT, watch: profile_alerts, severity: info}

  # Explicit thresholds, ready to switch on.
  - name: night-over-night
    type: ANOMALY
    enabled: false
    threshold: 10 # percent against the night before

  - name: slice-against-its-week
    type: SLICE_DEVIATION
    enabled: false
    threshold: 15 # percent against the slice's average over the 7 nights before

  - name: null-rate
    type: DRIFT
    watch: null_rate
    enabled: false
    threshold: 30 # points of null rate against the night before

# Dates on which bands only inform, and from which they do not learn. For example:
#
# calendar:
#   - {name: Christmas, every_year: [12-24, 12-25]}
#   - {name: month-end close, every_month: [-1], expect: higher, scope: {dashboard: finance}}
