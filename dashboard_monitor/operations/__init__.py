"""What people ask for outside a run: status, doctor and init."""
