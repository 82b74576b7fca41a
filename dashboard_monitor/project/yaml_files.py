"""Reading a YAML file into a model, with errors that name the file, the key and the fix."""

from collections.abc import Iterable
from copy import deepcopy
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from dashboard_monitor.errors import InputError

_IN_WHEEL = Path(__file__).with_name("built_in_rules")
BUILT_IN_RULES = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "rules"


class Strict(BaseModel):
    """Refuses unknown keys: a misspelt setting must not pass for an absent one."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        refuse_unknown_keys(given, [field.alias or name for name, field in cls.model_fields.items()])
        # A key with nothing after it, as when its entries are commented out, is an absent key.
        return {key: value for key, value in given.items() if value is not None}


Model = TypeVar("Model", bound=BaseModel)


def suggest(wrong: str, valid: list[str]) -> str:
    nearest = get_close_matches(wrong.lower(), valid, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(valid) or 'nothing'}"


def refuse_unknown_keys(given: Iterable[object], valid: list[str]) -> None:
    for key in given:
        if key not in valid:
            raise ValueError(f"unknown key {key!r}; {suggest(str(key), valid)}")


def invalid(field: str, message: str) -> ValidationError:
    """For a model's validator to raise about one field, such as `scope.slice`. A ValueError is about the whole."""
    location = tuple(field.split("."))
    return ValidationError.from_exception_data(
        field, [{"type": "value_error", "loc": location, "input": None, "ctx": {"error": message}}]
    )


def describe_errors(error: ValidationError) -> str:
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")]))
        for item in error.errors()
    )


@lru_cache(maxsize=16)  # the app reads the project again for every page
def _parsed(text: bytes) -> Any:
    """As YAML 1.2, in which NO and ON are text and a repeated key is an error."""
    return YAML(typ="safe", pure=True).load(text) or {}


def read_yaml(path: Path, model: type[Model], context: object = None) -> Model:
    try:
        return model.model_validate(deepcopy(_parsed(path.read_bytes())), context=context)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {describe_errors(error)}") from error
    except (YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from error
