# Governed metrics: tiles with any of a metric's titles must show the same number. For example:
#
# metrics:
#   denial_rate: {titles: [Denial Rate, Denials %], owner: claims-team}
metrics:
