"""The one baseline engine: what any series should show tonight, and how far it may stray."""
