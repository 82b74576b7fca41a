"""An imaginary shop for the tutorial. It exports each day's orders, and has a nightly job that loads them."""

import argparse
import csv
import random
from datetime import date, timedelta
from pathlib import Path

import duckdb

LANDING = Path(__file__).parent / "landing"
WAREHOUSE = Path(__file__).parent / "shop.duckdb"
ORDERS_A_DAY = {"East": 120, "North": 80, "South": 60, "West": 140}


def orders(day: date) -> list[tuple[str, date, str, int]]:
    chance = random.Random(day.toordinal())  # so a day always has the same orders
    regions = [name for name, usual in ORDERS_A_DAY.items() for _ in range(int(usual * (0.95 + chance.random() / 10)))]
    return [(f"{day:%m%d}-{n:03}", day, region, 20 + int(60 * chance.random())) for n, region in enumerate(regions, 1)]


def export(first: date, last: date, without: str | None) -> None:
    LANDING.mkdir(exist_ok=True)
    days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
    count = 0
    for day in days:
        rows = [row for row in orders(day) if row[2] != without]
        count += len(rows)
        with (LANDING / f"orders-{day}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("order_id", "day", "region", "amount"), *rows])
    print(f"Exported {count:,} orders to landing/.")


def load() -> None:
    """It checks nothing."""
    with duckdb.connect(WAREHOUSE) as warehouse:
        warehouse.execute("CREATE SCHEMA IF NOT EXISTS gold")
        warehouse.execute("CREATE OR REPLACE TABLE gold.orders AS FROM read_csv(?)", [str(LANDING / "*.csv")])
        print(f"Loaded {len(warehouse.table('gold.orders')):,} orders into gold.orders.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    exporting = commands.add_parser("export", help="Write a CSV file for each day into landing/.")
    exporting.add_argument("day", type=date.fromisoformat)
    exporting.add_argument("--to", type=date.fromisoformat, help="The last day, for several.")
    exporting.add_argument("--without", choices=ORDERS_A_DAY, help="Lose this region's orders.")
    commands.add_parser("load", help="Replace gold.orders with the files in landing/.")
    given = parser.parse_args()
    if given.command == "export":
        export(given.day, given.to or given.day, given.without)
    else:
        load()
