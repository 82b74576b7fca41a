"""A form keeps what was typed, and each complaint about it beside the field that it concerns."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Self

from fastapi import Depends, HTTPException, Request
from pydantic import BaseModel, ValidationError

from dashboard_monitor.errors import HeldError, InputError, MonitorError
from dashboard_monitor.ledger.changes import flattened
from dashboard_monitor.ledger.versions import ConflictError
from dashboard_monitor.project.yaml_files import Model

WHOLE_FORM = ""
EMPTY_SLICE = "(empty)"
"""In a field, nothing at all would mean every slice."""

_PLAINER = {
    "missing": "This is required.",
    "float_parsing": "Enter a number, such as 12.5.",
}


@dataclass
class Form:
    """A field is named by its path in the model, as in `band.width`."""

    values: dict[str, list[str]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    status: int = 200

    @classmethod
    def of(cls, model: BaseModel) -> Self:
        form = cls()
        for name, value in flattened(model.model_dump(mode="json")).items():
            if value is not None and value is not False:
                form.values[name] = [typed(item) for item in (value if isinstance(value, list) else [value])]
        return form

    def __getitem__(self, name: str) -> str:
        return next(iter(self.values.get(name, ())), "").strip()

    def __setitem__(self, name: str, value: object) -> None:
        self.values[name] = [str(value)]

    def filled(self, *names: str, under: str = "") -> dict[str, Any]:
        return {name: self[under + name] for name in names if self[under + name]}

    def day(self, name: str) -> date | None:
        """From a text field. A browser sends its date field as empty if that holds no real day."""
        if not self[name]:
            return None
        with suppress(ValueError):
            if (day := date.fromisoformat(self[name])).isoformat() == self[name]:
                return day
        self.refuse(name, "Enter a day that exists, as YYYY-MM-DD.")
        return None

    @property
    def based_on(self) -> int:
        """The version that its author was looking at."""
        if not self["based_on"].isdecimal() or len(self["based_on"]) > 9:
            raise HTTPException(400, "The form does not say which version it is based on.")
        return int(self["based_on"])

    def refuse(self, name: str, message: str, status: int = 422) -> None:
        self.errors.setdefault(name, message)
        self.status = status

    def require(self, *names: str) -> None:
        for name in names:
            if not self[name]:
                self.refuse(name, _PLAINER["missing"])

    def build(self, model: type[Model], given: Mapping[str, Any], otherwise: str = WHOLE_FORM) -> Model | None:
        """A complaint goes beside the field at its location, or beside `otherwise` if it has none."""
        try:
            built = model.model_validate(given)
        except ValidationError as error:
            for item in error.errors():
                message = item["msg"].removeprefix("Value error, ").replace("Input should", "This must")
                name = ".".join(map(str, item["loc"])) or otherwise
                self.refuse(name, _PLAINER.get(item["type"], sentence(message)))
            return None
        return None if self.errors else built

    @contextmanager
    def attempt(self, name: str = WHOLE_FORM) -> Iterator[None]:
        """Whatever stops a write is shown on the form, so that nothing typed is lost."""
        try:
            yield
        except (ConflictError, HeldError) as error:
            self.refuse(WHOLE_FORM, str(error), 409)
        except InputError as error:
            self.refuse(name, str(error))
        except MonitorError as error:
            self.refuse(WHOLE_FORM, str(error), 503)


def typed(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip() or EMPTY_SLICE


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


async def _posted(request: Request) -> Form:
    async with request.form(max_files=0) as posted:
        return Form({name: list(map(str, posted.getlist(name))) for name in posted})


Posted = Annotated[Form, Depends(_posted)]
