"""Reading as someone else, where the warehouse's own policies decide which rows they see."""

from collections.abc import Collection
from typing import Protocol, runtime_checkable

from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.sql.viewers import Principal


@runtime_checkable
class Principals(Protocol):
    def signed_in_as(self, principal: Principal) -> Warehouse: ...

    def varies_by_reader(self, tables: Collection[str]) -> bool:
        """Whether a row filter, a mask or a view that asks who is reading stands before any of these."""
