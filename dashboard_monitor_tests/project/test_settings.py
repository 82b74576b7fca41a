from datetime import date

import pytest

from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.opening import grouped_tables
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.project.folder import load_project

LEAST = "warehouse: {duckdb: w.duckdb}\ndashboards: '*.json'\n"


def load(folder, more, encoding="utf-8"):
    (folder / "monitor.yaml").write_text(LEAST + more, encoding)
    return load_project(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_words_stay_text(tmp_path, encoding):
    assert load(tmp_path, "slice_by: [NO, ON, région, 2024]", encoding).settings.slice_by == (
        "NO",
        "ON",
        "région",
        "2024",
    )


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("slice_bye: [a]", "unknown key 'slice_bye'; did you mean 'slice_by'"),
        ("hour: 1\nhour: 2", "duplicate key"),
        ("hour: 24", "hour: Input should be less than or equal to 23"),
        ("timezone: Mars/Olympus", "timezone"),
        ("tables: {claims: {}}", "'claims' is not schema.table"),
        ("tables: {gold.a: {checks: [{uniqe: [id]}]}}", "did you mean 'unique'"),
        ("tables: {gold.a: {checks: [{unique: [id], not_null: [id]}]}}", "exactly one of"),
        ("tables: {gold.a: {sql: SELECT 1, sql_file: a.sql}}", "only one of"),
        ("tables: {mart.a: {}}", "gives no layer"),
        ("tables: {gold.a: {sql: DROP TABLE x}}", "tables.gold.a"),
        ("tables: {gold.a: {sql_file: nowhere.sql}}", "cannot read nowhere.sql"),
        ("tables: {gold.a: {sql: SELECT * FROM gold.b}, gold.b: {sql: SELECT * FROM gold.a}}", "in a cycle"),
    ],
)
def test_mistakes_are_named(tmp_path, more, message):
    with pytest.raises(InputError, match=message):
        project = load(tmp_path, more)
        grouped_tables(project, project_lineage(project, []))


def test_a_night_is_viewed_the_next_morning(tmp_path):
    settings = load(tmp_path, "hour: 5\ntimezone: Asia/Tokyo").settings
    assert settings.viewed_at(date(2026, 3, 14)).isoformat() == "2026-03-15T05:00:00+09:00"


def test_each_rules_file_falls_back_to_the_built_in_one(empty_folder):
    built_in = empty_folder.project.seed_rules
    empty_folder.rules("metrics", {"metrics": {"rate": {"titles": ["Rate"]}}})
    assert built_in
    assert (empty_folder.project.seed_rules, list(empty_folder.project.metrics)) == (built_in, ["rate"])
