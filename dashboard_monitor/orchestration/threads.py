"""An executor that runs steps in threads of one process.

The warehouse does their work, so they can overlap. In a process each, they could not share what the run has read.
"""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue

import dagster as dg
from dagster._core.execution.api import ExecuteRunWithPlanIterable
from dagster._core.execution.context.system import PlanExecutionContext, PlanOrchestrationContext, StepExecutionContext
from dagster._core.execution.context_creation_job import PlanExecutionContextManager
from dagster._core.execution.plan.execute_plan import dagster_event_sequence_for_step
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.retries import RetryMode

from dashboard_monitor.engines.interruptions import passing_on_signals

NAME = "threads"

_PATIENCE_SECONDS = 0.1
"""Between looks for an interruption, and for a step whose retry is due."""


def threads_executor(most_at_once: int) -> dg.ExecutorDefinition:
    return dg.ExecutorDefinition(NAME, executor_creation_fn=lambda _: _Threads(most_at_once))


class _Threads(dg.Executor):
    def __init__(self, most_at_once: int) -> None:
        self._most_at_once = most_at_once

    @property
    def retries(self) -> RetryMode:
        return RetryMode.ENABLED

    def execute(
        self, plan_context: PlanOrchestrationContext, execution_plan: ExecutionPlan
    ) -> Iterator[dg.DagsterEvent]:
        with_resources = PlanExecutionContextManager(
            job=plan_context.job,
            retry_mode=self.retries,
            execution_plan=execution_plan,
            run_config=plan_context.run_config,
            dagster_run=plan_context.dagster_run,
            instance=plan_context.instance,
            raise_on_error=plan_context.raise_on_error,
            output_capture=plan_context.output_capture,
        )
        yield from ExecuteRunWithPlanIterable(execution_plan, self._events, with_resources)

    def _events(self, context: PlanExecutionContext, execution_plan: ExecutionPlan) -> Iterator[dg.DagsterEvent]:
        news: SimpleQueue[dg.DagsterEvent | str] = SimpleQueue()
        running: dict[str, Future[None]] = {}

        def run(step_context: StepExecutionContext) -> None:
            """The step's key follows its last event."""
            try:
                for event in dagster_event_sequence_for_step(step_context):
                    news.put(event)
            finally:
                news.put(step_context.step.key)

        with (
            execution_plan.start(self.retries, max_concurrent=self._most_at_once) as plan,
            passing_on_signals(),
            ThreadPoolExecutor(self._most_at_once) as pool,
        ):
            is_stopping = False
            while running or not (is_stopping or plan.is_complete):
                if plan.check_for_interrupts():
                    is_stopping = True
                    plan.mark_interrupted()
                for step in () if is_stopping else plan.get_steps_to_execute():
                    step_context = context.for_step(step, plan.get_known_state())
                    running[step.key] = pool.submit(copy_context().run, run, step_context)  # type: ignore[arg-type]
                with suppress(Empty):
                    if isinstance(heard := news.get(timeout=_PATIENCE_SECONDS), str):
                        running.pop(heard).result()
                        plan.verify_complete(context, heard)
                    else:
                        yield heard
                        plan.handle_event(heard)
                yield from plan.plan_events_iterator(context)
