"""The order of the steps, and how the assets look."""

import dagster as dg
import pytest

from dashboard_monitor import build_definitions
from dashboard_monitor.components import MonitorTranslator
from dashboard_monitor.errors import InputError
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY
from dashboard_monitor_tests.orchestration.conftest import MEDALLION
from dashboard_monitor_tests.orchestration.ui import QUIET, key


def copy_of(source, *checks):
    return {"sql": f"SELECT id FROM bronze.{source}", "checks": list(checks)}


def lacks(table, other):
    return {"sql": f"SELECT id FROM {table} EXCEPT SELECT id FROM {other}"}


@pytest.mark.parametrize("layer", ["silver", "gold"])
@pytest.mark.parametrize("is_mutual", [False, True])
def test_a_check_waits_for_the_table_that_it_reads(medallion, layer, is_mutual):
    a, z = f"{layer}.a", f"{layer}.z"
    medallion.declare({a: copy_of("claims", lacks(a, z)), z: copy_of("claims", *[lacks(z, a)] * is_mutual)})
    assert medallion.night(MONDAY) == {}
    medallion.load("bronze.claims", "(7)", "id")
    assert (medallion.night(TUESDAY), medallion.rows(a)) == ({}, [(7,)])


def test_a_table_is_held_with_one_that_it_is_checked_against(medallion):
    tables = {"gold.a": copy_of("claims", lacks("gold.a", "gold.z")), "gold.z": copy_of("z", {"unique": "id"})}
    medallion.declare(tables | {"gold.apart": copy_of("claims")})
    medallion.load("bronze.z", "(1), (2), (3), (3)", "id")
    assert sorted(medallion.night(MONDAY)) == ["gold.a", "gold.z"]


def test_tables_that_a_blocking_rule_compares_are_published_together(medallion):
    folder = medallion.folder
    medallion.declare({"gold.a": copy_of("claims"), "gold.m": {"sql": "SELECT id FROM gold.a"}, "gold.z": copy_of("z")})
    datasets = [data(f"SELECT * FROM gold.{name}", name=name) for name in "az"]
    folder.dashboard(board(datasets, *(tile("SUM(id)", name, on=name, title="Ids") for name in "az")))
    folder.rules("metrics", {"metrics": {"ids": {"titles": ["Ids"]}}})
    folder.rules("alert_rules", {"rules": [{"name": "agree", "type": "CONSISTENCY", "threshold": 0, "blocking": True}]})
    for night, claims, z, code in ((MONDAY, 1, 1, 0), (TUESDAY, 2, 2, 0), (TUESDAY, 9, 2, 1)):
        medallion.load("bronze.claims", f"({claims})", "id")
        medallion.load("bronze.z", f"({z})", "id")
        assert folder("run", "--date", night).code == code
        assert medallion.rows("gold.a") == medallion.rows("gold.m") == [(z,)]


def test_everything_is_described_and_owned(medallion):
    definitions = build_definitions(medallion.folder.root)
    graph = definitions.resolve_asset_graph()
    assert all(
        node.description and node.owners and node.kinds for node in graph.asset_nodes if node.key.path[0] != "bronze"
    )
    assert all(graph.get_check_spec(each).description for each in graph.asset_check_keys)
    assert all(
        each.description and each.owners for each in (*definitions.jobs, *definitions.sensors, *definitions.schedules)
    )
    gold, staged = graph.get(key("gold/claims")), graph.get(key("staged/gold/claims"))
    assert (gold.kinds, staged.kinds, gold.owners) == ({"gold", "duckdb"}, {"staged", "duckdb"}, ["team:claims-team"])
    assert (gold.freshness_policy.deadline_cron, gold.pools) == ("0 5 * * *", {"duckdb"})
    assert graph.get(key("tiles/claims/main/w")).tags["title"] == "Amount_Billed"


def test_a_title_stays_text_in_a_description(medallion):
    medallion.folder.dashboard(board(data(), tile("1", title="![x](https://x.test/a.png) *now*")))
    described = build_definitions(medallion.folder.root).resolve_asset_graph().get(key("tiles/claims/main/w"))
    assert described.description == r"\!\[x\](https\://x.test/a.png) \*now\*, on claims."


class Ours(MonitorTranslator):
    def __init__(self, existing):
        self.existing = existing

    def get_asset_spec(self, spec, subject):
        return spec.replace_attributes(key=spec.key.with_prefix("finance"), group_name=subject.kind, deps=[])

    def get_existing_asset(self, table):
        return key("ingest") if table == self.existing else None


def test_a_translator_renames_assets_and_puts_checks_on_a_teams_own(medallion):
    medallion.declare(MEDALLION | {"bronze.claims": {}})

    @dg.asset
    def ingest():
        medallion.load("bronze.claims", "(1, 'TX', 70)")

    ours = dg.Definitions(assets=[ingest], jobs=[dg.define_asset_job("everything")])
    definitions = dg.Definitions.merge(build_definitions(medallion.folder.root, Ours("bronze.claims")), ours)
    result = definitions.resolve_job_def("everything").execute_in_process(QUIET, partition_key=str(MONDAY))
    events = {
        each.asset_key.to_user_string(): each.materialization for each in result.get_asset_materialization_events()
    }
    assert events["finance/tiles/claims/main/w"].metadata["value"].value == 70
    assert all(name.startswith("finance/") for name in events.keys() - {"ingest"})
    assert key("ingest") in {check.asset_key for check in result.get_asset_check_evaluations()}
    with pytest.raises(InputError, match=r"the monitor builds gold\.claims"):
        build_definitions(medallion.folder.root, Ours("gold.claims"))
