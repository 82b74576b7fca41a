# The built-in routing. A project's own rules/routing.yaml replaces this file; docs/alerts.md has every key.
# With no channel, high and critical alerts go to the log, and `status` says that nobody is being told.
channels: {}
#  data-team: {slack: {webhook_env: SLACK_WEBHOOK_URL}}

# High and critical go to every channel, unless they name some: notify: [data-team]
# Actions apply only to blocking checks and to rules promoted to blocking, and none publishes failed data.
policy:
  info: {notify: [], action: continue}
  high: {action: quarantine_slice}
  critical: {action: pause_and_replay}
