"""dbt's generic tests, as the checks that find the same rows."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from dashboard_monitor.project.dbt.manifest import Config, Node

Entry = dict[str, Any]
"""A check as it would be written in monitor.yaml."""

_UNITS = {"minute": "m", "hour": "h", "day": "d"}
_ONLY_FOR_SHOW = ("model", "description")


class NotUnderstoodError(Exception):
    """Its message says why the test is no check."""


@dataclass(frozen=True)
class Tested:
    """The rows that a test is about. Each public method is a test, and takes that test's arguments."""

    table: str
    where: str | None
    dialect: str
    table_of: Callable[[str], str]
    """The table that a `ref(…)` or a `source(…)` means."""

    def unique(self, column_name: str) -> Entry:
        """dbt leaves NULLs out, where the monitor's own check counts them as a value."""
        key = self._sql(column_name)
        if name := self._column(column_name):
            return self._entry(f"{key} IS NOT NULL", unique=[name])
        repeated = f"SELECT {key} AS repeated {self._rows} GROUP BY 1 HAVING COUNT(*) > 1"
        return self._entry(f"({key}) IS NOT NULL", sql=repeated)

    def not_null(self, column_name: str) -> Entry:
        name = self._column(column_name)
        return self._entry(not_null=[name]) if name else self._offending(f"({self._sql(column_name)}) IS NULL")

    def accepted_values(self, column_name: str, values: list[Any], quote: bool = True) -> Entry:
        name = self._column(column_name)
        if name and values and all(isinstance(each, bool) for each in values):
            return self._entry(accepted_values={"column": name, "values": values})
        if name and values and (quote or all(isinstance(each, int | float) for each in values)):
            return self._entry(accepted_values={"column": name, "values": list(map(str, values)) if quote else values})
        return self._offending(f"({self._sql(column_name)}) NOT IN ({self._listed(values, quote)})")

    def relationships(self, column_name: str, to: str, field: str) -> Entry:
        return self.relationships_where(column_name, to, field)

    def relationships_where(
        self, column_name: str, to: str, field: str, from_condition: str | None = None, to_condition: str | None = None
    ) -> Entry:
        own, theirs, parent = self._column(column_name), self._column(field), self.table_of(to)
        among = [self._sql(from_condition)] if from_condition else []
        if own and theirs and not to_condition:
            return self._entry(*among, references={"columns": [own], "table": parent, "to": [theirs]})
        key = self._sql(column_name)
        children = f"SELECT {key} AS id {self._rows} AND ({key}) IS NOT NULL"
        parents = f"SELECT {self._sql(field)} AS id FROM {_quoted(parent)} WHERE {self._sql(to_condition or 'TRUE')}"
        orphans = f"SELECT c.id FROM ({children}) AS c LEFT ANTI JOIN ({parents} AND TRUE) AS p ON c.id = p.id"
        return self._entry(*among, sql=orphans)

    def unique_combination_of_columns(self, combination_of_columns: list[str], quote_columns: bool = False) -> Entry:
        names = combination_of_columns if quote_columns else list(map(self._column, combination_of_columns))
        if all(names):
            return self._entry(unique=names)
        keys = ", ".join(map(self._sql, combination_of_columns))
        return self._entry(sql=f"SELECT {keys} {self._rows} GROUP BY {keys} HAVING COUNT(*) > 1")

    def accepted_range(
        self, column_name: str, min_value: object = None, max_value: object = None, inclusive: bool = True
    ) -> Entry:
        bounds = {end: value for end, value in (("min", min_value), ("max", max_value)) if value is not None}
        if not bounds:
            raise NotUnderstoodError("it has no bound")
        name = self._column(column_name)
        if name and inclusive and all(type(each) in (int, float) for each in bounds.values()):
            return self._entry(range={"column": name, **bounds})
        signs = {"min": "<", "max": ">"} if inclusive else {"min": "<=", "max": ">="}
        column = self._sql(column_name)
        return self._offending(" OR ".join(f"({column}) {signs[e]} ({self._sql(v)})" for e, v in bounds.items()))

    def expression_is_true(self, expression: str, column_name: str = "") -> Entry:
        return self._offending(f"NOT ({self._sql(f'{column_name} {expression}')})")

    def not_accepted_values(self, column_name: str, values: list[Any], quote: bool = True) -> Entry:
        return self._offending(f"({self._sql(column_name)}) IN ({self._listed(values, quote)})")

    def not_empty_string(self, column_name: str, trim_whitespace: bool = True) -> Entry:
        return self._offending(f"{'TRIM' if trim_whitespace else ''}({self._sql(column_name)}) = ''")

    def at_least_one(self, column_name: str) -> Entry:
        return self._entry(sql=f"SELECT COUNT({self._sql(column_name)}) AS found {self._rows} HAVING found = 0")

    def not_constant(self, column_name: str) -> Entry:
        return self._entry(
            sql=f"SELECT COUNT(DISTINCT {self._sql(column_name)}) AS found {self._rows} HAVING found = 1"
        )

    def not_null_proportion(self, column_name: str, at_least: float) -> Entry:
        if not (name := self._column(column_name)):
            raise NotUnderstoodError("its column is an expression")
        return self._entry(not_null=[name], tolerance=f"{100 - Decimal(str(at_least)) * 100:f}%")

    def equal_rowcount(self, compare_model: str) -> Entry:
        return self._counts(compare_model, "<>")

    def fewer_rows_than(self, compare_model: str) -> Entry:
        return self._counts(compare_model, ">=")

    def recency(self, field: str, datepart: str, interval: int, column_name: str | None = None) -> Entry:
        name = self._column(field)
        if not name or datepart not in _UNITS or not re.fullmatch(r"[1-9]\d{0,4}", str(interval)):
            raise NotUnderstoodError("it needs a column, and a whole number of minutes, hours or days")
        return self._entry(freshness={"column": name, "within": f"{interval}{_UNITS[datepart]}", "working_days": False})

    def _counts(self, other: str, wrong: str) -> Entry:
        own, theirs = f"SELECT COUNT(*) {self._rows}", f"SELECT COUNT(*) FROM {_quoted(self.table_of(other))}"
        return self._entry(sql=f"SELECT * FROM (SELECT ({own}) AS own, ({theirs}) AS other) WHERE own {wrong} other")

    def _entry(self, *conditions: str, **check: object) -> Entry:
        return {**check, "where": self._all_of(conditions) or None}

    def _offending(self, condition: str) -> Entry:
        return self._entry(sql=f"SELECT * {self._rows} AND ({condition})")

    @property
    def _rows(self) -> str:
        # Spark reads `FROM t WHERE (flag)` as a table alias, WHERE, with one column.
        return f"FROM {_quoted(self.table)} WHERE :where AND TRUE"

    def _all_of(self, conditions: tuple[str, ...]) -> str:
        return " AND ".join(f"({each})" for each in (*([self._sql(self.where)] if self.where else []), *conditions))

    def _listed(self, values: list[Any], quote: bool) -> str:
        if not values:
            raise NotUnderstoodError("it lists no values")
        return ", ".join(exp.Literal.string(each).sql("databricks") if quote else self._sql(each) for each in values)

    def _column(self, text: str) -> str | None:
        """None for an expression."""
        tree = self._parse(text)
        return tree.name if isinstance(tree, exp.Column) and not tree.table else None

    def _sql(self, text: object) -> str:
        """A test is written in the warehouse's own SQL, and a check in Databricks SQL."""
        return self._parse(text).sql("databricks", identify=True, comments=False, unsupported_level=ErrorLevel.RAISE)

    def _parse(self, text: object) -> exp.Expr:
        if re.search(r"\{[{%]|__\w+__", str(text)):
            raise NotUnderstoodError(f"only dbt can fill in {text}")
        return sqlglot.parse_one(str(text), dialect=self.dialect, into=exp.Condition)


_TESTS: dict[str, Callable[..., Entry]] = {
    **{
        f"dbt.{test.__name__}": test
        for test in (Tested.unique, Tested.not_null, Tested.accepted_values, Tested.relationships)
    },
    **{
        f"dbt_utils.{test.__name__}": test
        for test in (
            *(Tested.unique_combination_of_columns, Tested.accepted_range, Tested.expression_is_true),
            *(Tested.not_accepted_values, Tested.not_empty_string, Tested.at_least_one, Tested.not_constant),
            *(Tested.not_null_proportion, Tested.equal_rowcount, Tested.fewer_rows_than, Tested.recency),
            Tested.relationships_where,
        )
    },
}
_COUNT_AS_DBT_DOES = {
    *("unique", "not_null", "relationships", "relationships_where", "unique_combination_of_columns"),
    *("accepted_range", "expression_is_true", "not_empty_string"),
}
_OWN_FAIL_CALC = ("equal_rowcount", "fewer_rows_than")


def checks_for(test: Node, tested: Tested) -> list[Entry]:
    """One check, or two where the test warns at fewer rows than it fails at."""
    generic, config = test.test_metadata, test.config
    assert generic
    # The macro that runs, since a project can define its own `unique`.
    own = [macro.split(".")[1] for macro in test.depends_on.macros if macro.endswith(f".test_{generic.name}")]
    kind = f"{own[0] if own else generic.namespace or 'dbt'}.{generic.name}"
    if kind not in _TESTS:
        raise NotUnderstoodError(f"no check does what {kind} does")
    if config.limit is not None or (config.fail_calc != Config().fail_calc and generic.name not in _OWN_FAIL_CALC):
        raise NotUnderstoodError("it sets limit or fail_calc")
    arguments = {key: value for key, value in generic.arguments.items() if key not in _ONLY_FOR_SHOW and value != []}
    if re.search(r"\{[{%]", str([value for key, value in arguments.items() if key not in ("to", "compare_model")])):
        raise NotUnderstoodError("its arguments have Jinja in them")
    try:
        inspect.signature(_TESTS[kind]).bind(tested, **arguments)
        entry = _TESTS[kind](tested, **arguments)
    except (TypeError, InvalidOperation) as error:
        raise NotUnderstoodError(f"its arguments are not understood: {error}") from error
    except SqlglotError as error:
        raise NotUnderstoodError(f"its SQL is not understood: {str(error).splitlines()[0]}") from error

    def check(name: str, allowed: int, **options: object) -> Entry:
        if allowed and generic.name not in _COUNT_AS_DBT_DOES:
            raise NotUnderstoodError("its warn_if or error_if counts what the check does not")
        rule = f"The dbt test {kind} finds no rows." if "sql" in entry else None
        shown = {"name": name, "description": test.description or rule, "tags": test.tags}
        return entry | shown | options | ({"tolerance": allowed} if allowed else {})

    warns = _allowed(config.warn_if)
    if config.severity.lower() == "warn":
        return [check(test.name, warns, blocking=False)]
    fails = _allowed(config.error_if)
    return [check(test.name, fails), *([check(f"{test.name}_warns", warns, blocking=False)] if warns < fails else [])]


def _allowed(condition: str) -> int:
    """The most offenders that do not meet it."""
    found = re.fullmatch(r"(?:!=|<>)0|>(\d+)|>=([1-9]\d*)", condition.replace(" ", ""))
    if not found:
        raise NotUnderstoodError(f"its threshold, {condition}, is no upper limit")
    return int(found[2]) - 1 if found[2] else int(found[1] or 0)


def _quoted(table: str) -> str:
    return ".".join(f"`{part}`" for part in table.split("."))
