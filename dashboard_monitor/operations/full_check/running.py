"""Running the trials in order, and clearing up after them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from dashboard_monitor.alerts.secrets import scrub
from dashboard_monitor.engines.diagnosis import Diagnosis, NotTriedError, Trial, fix_for
from dashboard_monitor.engines.interruptions import passing_on_signals
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.operations.doctor import examine
from dashboard_monitor.operations.full_check.ledger import LedgerTrials
from dashboard_monitor.operations.full_check.scratch import Scratch, scratch_of, with_scratch_ledger
from dashboard_monitor.operations.full_check.warehouse import SCRATCH, WarehouseTrials
from dashboard_monitor.project.folder import Project

_REMOVAL = "clean up"


def examine_fully(project: Project) -> list[Diagnosis]:
    """What `examine` finds, and then a line for every trial, whether or not it could be made."""
    diagnoses, name = examine(project), f"dashboard_monitor_doctor_{uuid4().hex[:8]}"
    scratch = scratch_of(project, name)
    dropping = f"If it is there, run: DROP SCHEMA {scratch.schema} CASCADE"
    with TemporaryDirectory() as folder, passing_on_signals():
        try:
            for trial in _trials(project, scratch, name, Path(folder)):
                diagnoses.append(_tried(trial, diagnoses))
        finally:
            # Even a creation that failed may have happened, with its reply lost.
            diagnoses.append(_tried(Trial(_REMOVAL, lambda: _remove(scratch), "queries", dropping), diagnoses))
    secrets = _secret_names(project)
    return [replace(each, message=scrub(each.message, secrets)) for each in diagnoses]


def _trials(project: Project, scratch: Scratch, name: str, folder: Path) -> list[Trial]:
    databricks = project.settings.warehouse.databricks
    fix = "For this check alone, the principal needs CREATE SCHEMA on the project's catalog." if databricks else None
    is_ledger_a_file = isinstance(project.settings.ledger_place, Path)
    trials = [
        Trial(SCRATCH, lambda: _create(scratch), "queries", fix),
        *WarehouseTrials(project, scratch, folder).listed(),
        *LedgerTrials(with_scratch_ledger(project, name, folder)).listed(None if is_ledger_a_file else SCRATCH),
    ]
    if databricks:
        from dashboard_monitor.engines.databricks.trials import WorkspaceTrials

        trials += WorkspaceTrials(project, databricks, name).listed()
    return trials


def _tried(trial: Trial, earlier: Iterable[Diagnosis]) -> Diagnosis:
    try:
        if trial.after and not any(each.check == trial.after and each.outcome is Outcome.PASSED for each in earlier):
            raise NotTriedError(f'it needs "{trial.after}" to pass')
        return Diagnosis(trial.check, Outcome.PASSED, trial.probe())
    except NotTriedError as reason:
        return Diagnosis(trial.check, Outcome.NOT_EVALUATED, f"not tried: {reason}")
    except MonitorError as error:
        return Diagnosis(trial.check, Outcome.FAILED, str(error), fix_for(error) or trial.fix)
    except Exception as error:  # a reply that the monitor cannot read is what this check is for
        return Diagnosis(trial.check, Outcome.ERROR, f"the monitor failed with {type(error).__name__}", trial.fix)


def _create(scratch: Scratch) -> str:
    scratch.create()
    return f"{scratch.schema} was made"


def _remove(scratch: Scratch) -> str:
    scratch.remove()
    return f"nothing is left of {scratch.schema}"


def _secret_names(project: Project) -> list[str]:
    databricks, viewers = project.settings.warehouse.databricks, project.settings.viewers.values()
    own = [databricks.token_env, databricks.client_secret_env] if databricks else []
    return [*own, *(viewer.client_secret_env for viewer in viewers if viewer.client_secret_env)]
