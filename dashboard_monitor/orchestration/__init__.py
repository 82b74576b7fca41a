"""Dagster assets, checks, jobs, schedules and sensors, built from a project. Wiring only."""

import warnings

from dagster import BetaWarning

# A backfill in one run needs this parameter, and users can do nothing about the warning.
warnings.filterwarnings("ignore", "Parameter `backfill_policy`", BetaWarning)
