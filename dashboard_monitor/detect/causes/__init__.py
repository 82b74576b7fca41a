"""Why a series moved."""
