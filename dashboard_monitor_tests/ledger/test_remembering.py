"""A run's ledger gives the answers that the store would, in fewer statements."""

from collections import Counter
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import count
from random import Random
from unittest.mock import patch

import pytest

from dashboard_monitor.engines.duckdb.store import DuckDBStore
from dashboard_monitor.errors import EngineError
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.questions import Filter, Question
from dashboard_monitor.ledger.remembering import RememberingLedger
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage, StageRun
from dashboard_monitor.model.series import Series

NIGHTS = [date(2026, 3, day) for day in (9, 10, 11)]
STAGES, ENTITIES = [Stage.KPIS, Stage.FLAGS], ["widget:a", "widget:b"]


def ledger_in(folder, name):
    return Ledger(DuckDBStore(folder / f"{name}.duckdb"))


def a_run(night, stage, second, outcome=Outcome.PASSED, entities=ENTITIES):
    at = datetime(2026, 4, 1) + timedelta(seconds=second)
    own = {"date": night, "stage": stage}
    seen = {"seen_at": at, "standing": Standing.OBSERVED, "definition": Definition(title=f"of run {second}")}
    return [
        *(Observation(**own, **seen, series=Series(each), value=float(second)) for each in entities),
        *(Result(**own, series=Series(each), found_at=at, outcome=outcome, message="m") for each in entities),
        StageRun(**own, outcome=outcome, observed=True, ran_at=at),
    ]


def a_question(random):
    table, (since, until) = random.choice([Observation, Result]), sorted(random.choices(NIGHTS, k=2))
    nights = random.choice([since, None]), random.choice([until, None])
    narrowings = {"stage": random.choice(STAGES), "entity": random.sample(ENTITIES, random.randint(0, 2))}
    where = {name: wanted for name, wanted in narrowings.items() if random.random() < 0.4}
    return random.choice(
        [
            lambda ledger: ledger.select(StageRun, *nights),
            lambda ledger: ledger.select(table, *nights, **where),
            lambda ledger: ledger.current(table, *nights, **where),
            lambda ledger: ledger.latest(table, ["entity"], *nights, **where),
            lambda ledger: ledger.latest(Result, ["entity", "stage"], *nights, having={"outcome": Outcome.FAILED}),
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_its_answers_are_those_of_a_ledger_that_remembers_nothing(tmp_path, seed):
    random, seconds = Random(seed), count()
    plain, remembering = ledger_in(tmp_path, "plain"), RememberingLedger(ledger_in(tmp_path, "remembering"))
    questions = [a_question(random) for _ in range(30)]
    for _ in range(8):
        entities = random.sample(ENTITIES, random.randint(1, 2))
        records = a_run(*map(random.choice, (NIGHTS, STAGES)), next(seconds), random.choice(list(Outcome)), entities)
        plain.append(records)
        random.choice([remembering.append, remembering.append_later])(records)
        with remembering.reading_ahead(afresh=random.random() < 0.3) as ahead:
            for ask in random.sample(questions, 3):
                ask(ahead)
        for ask in random.sample(questions, 10):
            assert Counter(map(repr, ask(remembering))) == Counter(map(repr, ask(plain)))


def test_what_is_read_ahead_answers_narrower_questions_and_follows_its_own_writes(tmp_path):
    stored = ledger_in(tmp_path, "ledger")
    stored.append(a_run(NIGHTS[0], Stage.KPIS, 1))
    ledger = RememberingLedger(ledger_in(tmp_path, "ledger"))
    with patch.object(DuckDBStore, "connect", autospec=True, side_effect=DuckDBStore.connect) as connect:
        with ledger.reading_ahead() as ahead:
            ahead.select(StageRun)
            ahead.select(Observation, NIGHTS[0])
        assert [each.title for each in ledger.current(Observation, *NIGHTS[:2], entity="widget:a")] == ["of run 1"]
        ledger.append_later(a_run(NIGHTS[0], Stage.KPIS, 2))
        assert [each.title for each in ledger.current(Observation, *NIGHTS[:2], entity="widget:a")] == ["of run 2"]
    assert connect.call_count == 1
    assert len(stored.select(StageRun)) == 1
    ledger.flush()
    assert len(stored.select(StageRun)) == 2


@pytest.mark.parametrize("step", [1, -1], ids=["narrow first", "wide first"])
def test_a_question_can_leave_out_the_rows_that_lack_a_column(tmp_path, step):
    with_a_rule, without = (each for each in a_run(NIGHTS[0], Stage.FLAGS, 1) if isinstance(each, Result))
    ledger_in(tmp_path, "ledger").append([replace(with_a_rule, rule="cap"), without])
    ledger = RememberingLedger(ledger_in(tmp_path, "ledger"))
    for filled, rules in [({"rule"}, {"cap"}), (set(), {"cap", None})][::step]:
        assert {each.rule for each in ledger.answer(Question(Result, Filter(filled=frozenset(filled))))} == rules


def test_it_sees_what_others_wrote_once_it_reads_afresh(tmp_path):
    other, ledger = ledger_in(tmp_path, "ledger"), RememberingLedger(ledger_in(tmp_path, "ledger"))
    assert ledger.select(StageRun) == []
    other.append(a_run(NIGHTS[0], Stage.KPIS, 1))
    with ledger.reading_ahead(afresh=True) as ahead:
        ahead.select(StageRun)
    assert len(ledger.select(StageRun)) == 1


def test_records_wait_on_after_a_write_that_failed(tmp_path):
    ledger = RememberingLedger(ledger_in(tmp_path, "ledger"))
    ledger.append_later(a_run(NIGHTS[0], Stage.KPIS, 1))
    with patch.object(DuckDBStore, "connect", side_effect=EngineError("full")), pytest.raises(EngineError):
        ledger.flush()
    ledger.flush()
    assert len(ledger_in(tmp_path, "ledger").current(Observation)) == 2
