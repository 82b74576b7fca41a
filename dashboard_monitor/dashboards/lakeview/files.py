"""Reading a `.lvdash.json` file."""

import json
import re
from collections import Counter as Tally
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dashboard_monitor.dashboards.lakeview.dashboard import LakeviewDashboard
from dashboard_monitor.dashboards.lakeview.data_widgets import read_data_widget
from dashboard_monitor.dashboards.lakeview.model import Dataset, DataWidget, Document, Lenient, Unreadable
from dashboard_monitor.dashboards.lakeview.widgets import WidgetJson, read_controls, read_part, select_fields
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.yaml_files import describe_errors
from dashboard_monitor.sql.placeholders import fill

MAX_BYTES = 50 * 2**20

# One for each origin and no limit, since a night reads them all in turn, a dozen times over.
_last_parsed: dict[str, tuple[object, LakeviewDashboard]] = {}


class _Placed(Lenient):
    widget: WidgetJson = WidgetJson()


class _Page(Lenient):
    name: str
    display_name: Any = None
    page_type: str = "PAGE_TYPE_CANVAS"
    layout: tuple[_Placed, ...] = ()


class _File(Lenient):
    datasets: tuple[dict[str, Any], ...] = ()
    pages: tuple[_Page, ...] = ()
    relationship_graphs: Any = None
    variables: tuple[dict[str, Any], ...] | None = None


def dashboard_name(path: Path) -> str:
    return re.sub(r"(\.lvdash)?(\.json)?$", "", path.name, count=1, flags=re.IGNORECASE)


def read_dashboard(path: Path, variables: Mapping[str, str] | None = None) -> LakeviewDashboard:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MiB")
        return parse_dashboard(dashboard_name(path), path.read_bytes(), str(path), variables)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_dashboard(
    name: str, text: str | bytes, origin: str, variables: Mapping[str, str] | None = None
) -> LakeviewDashboard:
    """`origin` is what errors call it. The same text gives the same object, which keeps what it has compiled."""
    given = name, text, dict(variables or {})
    known = _last_parsed.get(origin)
    if known is None or known[0] != given:
        known = _last_parsed[origin] = given, _parse(name, text, origin, variables)
    return known[1]


def _parse(name: str, text: str | bytes, origin: str, variables: Mapping[str, str] | None) -> LakeviewDashboard:
    try:
        content = json.loads(text)
        if isinstance(content, dict) and isinstance(content.get("serialized_dashboard"), str):
            content = json.loads(content["serialized_dashboard"])
        if variables:
            content = fill(content, variables)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin}: not valid JSON: {error}") from error
    if not isinstance(content, dict) or not content.keys() & {"datasets", "pages"}:
        raise InputError(f"{origin}: not an AI/BI dashboard: it has no datasets and no pages")
    try:
        return LakeviewDashboard(_document(name, _File.model_validate(content)))
    except ValidationError as error:
        raise InputError(f"{origin}: not an AI/BI dashboard: {describe_errors(error)}") from error


def _document(name: str, file: _File) -> Document:
    placed = [(page, item.widget) for page in file.pages for item in page.layout]
    widgets = [
        _unless_swayed(read_data_widget(page.name, widget), widget, file)
        for page, widget in placed
        if widget.shows_data
    ]
    controls = [
        control
        for page, widget in placed
        if widget.is_filter
        for control in read_controls(None if page.page_type == "PAGE_TYPE_GLOBAL_FILTERS" else page.name, widget)
    ]
    choices = tuple(field for _, widget in placed for field in select_fields(widget))
    titles = _titles((str(each.get("name", "")), each.get("displayName")) for each in file.datasets)
    pages = _titles((page.name, page.display_name) for page in file.pages)
    return Document(name, _datasets(file, titles), tuple(_told_apart(widgets)), tuple(controls), choices, titles, pages)


def _unless_swayed(read: DataWidget, given: WidgetJson, file: _File) -> DataWidget:
    """How a widget refers to a variable is not documented, so any mention of one counts."""
    if file.relationship_graphs:
        reason = "the dashboard uses `relationshipGraphs`, which can change any widget and is not supported"
        return replace(read, spec=Unreadable(reason))
    if not file.variables:
        return read
    text = json.dumps([[each.query for each in given.queries], given.spec.encodings], ensure_ascii=False)
    names = [re.escape(str(each.get("name", ""))) for each in file.variables]
    if re.search(rf'"\w*[vV]ariable\w*":|(?<!\w)({"|".join(names)})(?!\w|":)', text):
        return replace(read, spec=Unreadable("it uses one of the dashboard's `variables`, which are not supported"))
    return read


def _titles(given: Iterable[tuple[str, object]]) -> dict[str, str]:
    """Of datasets or pages, by name. Two that share a title are told apart by their names."""
    titles = {name: " ".join(title.split()) for name, title in given if isinstance(title, str) and title.strip()}
    uses = Tally(titles.values())
    return {name: title if uses[title] == 1 else f"{title} ({name})" for name, title in titles.items()}


def _datasets(file: _File, titles: Mapping[str, str]) -> dict[str, Dataset | Unreadable]:
    datasets: dict[str, Dataset | Unreadable] = {}
    for given in file.datasets:
        name = str(given.get("name", ""))
        twice = Unreadable(f"two datasets are named {name}")
        datasets[name] = twice if name in datasets else read_part(Dataset, given, f"dataset {titles.get(name, name)}")
    return datasets


def _told_apart(widgets: list[DataWidget]) -> list[DataWidget]:
    """Number the repeats of a name on a page, or they would share one history."""
    seen: Tally[tuple[str, str]] = Tally()
    distinct = []
    for each in widgets:
        seen[each.page, each.widget] += 1
        count = seen[each.page, each.widget]
        distinct.append(each if count == 1 else replace(each, widget=f"{each.widget}#{count}"))
    return distinct
