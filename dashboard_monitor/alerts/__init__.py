"""Getting each incident to its owner once: routing, the outbox, channels and telemetry."""
