import pytest

from dashboard_monitor.engines.duckdb.writer import DuckDBWriter
from dashboard_monitor.gate.external import check_table
from dashboard_monitor_tests.gate.conftest import GOOD, MONDAY, TUESDAY

STATE = {"pattern": {"column": "state", "regex": "[A-Z]{2}"}}


def judged(lake, *checks):
    lake.declare({"silver.t": {"checks": list(checks), "allow_empty": True}}, variables={"env": "prod", "Lower": "x"})
    return check_table(lake.folder.project, "silver.t", MONDAY)


def matching(regex):
    return {"pattern": {"column": "code", "regex": regex}}


@pytest.mark.parametrize(
    ("regex", "good", "bad"),
    [
        ("[A-Z]{2}", "TX", ["TXX", " TX", "TX\n", "tx", ""]),
        ("a|ab", "ab", ["abc", "ca"]),
        ("^a$|^b$", "a", ["a\n", "b\n"]),
        ("(?i)tx", "Tx", ["Txx"]),
        (r"\d+\\\w", r"12\x", ["12x"]),
        ("O'Hi\" -- '", "O'Hi\" -- '", ["OHi"]),
        (r"\Q${env}\E", "${env}", ["prod", "$prod"]),
        (r"\$env [$]env \p{Lower}", "$env $env a", ["prod prod a"]),
        ("on :date", "on :date", ["on 2026-03-09"]),
    ],
)
def test_the_whole_value_must_match_the_regex_as_it_is_written(lake, regex, good, bad):
    quoted = ["'{}'".format(value.replace("'", "''")) for value in (good, *bad)]
    lake.load("silver.t", ", ".join(f"({n}, {value})" for n, value in enumerate(["NULL", *quoted])), "id, code")
    sound, everything = judged(lake, matching(regex) | {"where": "id < 2"}, matching(regex))
    assert (sound.outcome, everything.outcome, everything.offending_rows) == ("passed", "failed", len(bad))


@pytest.mark.parametrize("regex", ["(a", "a)|(b", "[a", "a\\", "*a", r"(a)\1", "a(?!b)"])
@pytest.mark.parametrize("where", ["id = 1", "id = 2", "id = 3"], ids=["a value", "only NULL", "no rows"])
def test_an_invalid_or_unsupported_regex_is_an_error(lake, regex, where):
    lake.load("silver.t", "(1, 'a'), (2, NULL)", "id, code")
    (verdict,) = judged(lake, matching(regex) | {"where": where})
    assert (verdict.outcome, verdict.shuts_gate) == ("error", True)


def test_it_says_what_it_found(lake):
    lake.load("silver.t", "(1, 'TX', 1), (2, 'Texas', 1)")
    (verdict,) = judged(lake, STATE | {"tolerance": "50%"})
    assert (verdict.rule, verdict.outcome) == ("pattern_state", "passed")
    assert verdict.message == (
        "1 row whose state does not match [A-Z]{2} (50% of 2), within the tolerance of 50%: id = 2, state = Texas"
    )


def test_it_shares_the_one_scan_and_reads_numbers_as_text(lake, monkeypatch):
    lake.load("silver.t", GOOD)
    asked, query = [], DuckDBWriter.query
    monkeypatch.setattr(DuckDBWriter, "query", lambda self, *given: asked.append(given) or query(self, *given))
    found = judged(lake, STATE, {"pattern": {"column": "amount", "regex": r"\d+"}}, {"unique": "id"})
    assert [verdict.outcome for verdict in found] == ["passed"] * 3
    assert sum("silver" in sql for sql, _ in asked) == 1


def test_its_offenders_are_quarantined(lake):
    check = {"pattern": {"column": "amount", "regex": r"\p{Digit}+"}}
    lake.declare({"gold.rows": {"sql": "SELECT * FROM silver.claims", "quarantine_by": "state", "checks": [check]}})
    lake.night(MONDAY, GOOD)
    assert lake.night(TUESDAY, "(1, 'TX', -1), (2, 'CA', 21)") == {}
    assert lake.rows("gold.rows") == [(1, "TX", 10), (2, "CA", 21)]
    assert lake.rows(lake.verdict(TUESDAY, "pattern_amount").quarantined_in) == [(1, "TX", -1, "pattern_amount")]
