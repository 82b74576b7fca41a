"""Dagster assets, checks, jobs, schedules and sensors, built from a project. Wiring only."""

import warnings

from dagster import BetaWarning

# Users can do nothing about these warnings.
warnings.filterwarnings("ignore", "Parameter `(backfill_policy|owners)`", BetaWarning)
