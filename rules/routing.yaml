# The built-in routing. A project's own rules/routing.yaml replaces this file.
# Actions apply only to tripwires and to rules promoted to blocking, and none publishes failed data.
channels: {}
policy:
  info: {notify: [], action: continue}
  high: {notify: [], action: quarantine_slice}
  critical: {notify: [], action: pause_and_replay}
