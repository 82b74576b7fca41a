"""Finding a channel's kind by its key in `rules/routing.yaml`, among the built-in kinds and the project's own."""

import inspect
from typing import Annotated, Any

from pydantic import ConfigDict, PlainValidator, TypeAdapter, ValidationError, ValidationInfo, create_model

from dashboard_monitor.errors import InputError
from dashboard_monitor.project.channels import ChannelSettings, Email, PagerDuty, Slack, Teams, Webhook
from dashboard_monitor.project.extensions import Extensions
from dashboard_monitor.project.yaml_files import refuse_unknown_keys

Kinds = dict[str, type[ChannelSettings]]

_BUILT_IN: Kinds = {each.kind: each for each in (Slack, Teams, Email, PagerDuty, Webhook)}


class Unavailable(ChannelSettings):
    """Stands in for a channel whose extension is broken, so that the project loads and its other channels work."""

    kind = "(unavailable)"

    reason: str
    variables: tuple[str, ...]

    @property
    def secret_names(self) -> list[str]:
        return list(self.variables)


def _read_channel(entry: object, info: ValidationInfo) -> ChannelSettings:
    """The validation's context is the project's extensions. They are run only for a key that is not built in."""
    given = entry if isinstance(entry, dict) else {}
    kinds, faults = (_BUILT_IN, []) if given.keys() <= _BUILT_IN.keys() else _all_kinds(info.context)
    if not faults:  # otherwise the key may be one that a broken extension would have added
        refuse_unknown_keys(given, list(kinds))
    chosen = {key: settings for key, settings in given.items() if settings is not None}
    if len(chosen) != 1:
        raise ValueError(f"a channel is exactly one of {', '.join(kinds)}")
    ((key, settings),) = chosen.items()
    if key not in kinds:
        return _unavailable(key, settings, "; ".join(faults))
    try:
        # Validated under its key, so that the key is part of an error's location.
        return TypeAdapter(dict[str, kinds[key]]).validate_python(chosen)[key]  # type: ignore[valid-type]
    except ValidationError:
        raise
    except Exception as error:  # a fault in the class, not in the file
        return _unavailable(key, settings, f"its class failed: {type(error).__name__}: {error}")


def _all_kinds(extensions: Extensions | None) -> tuple[Kinds, list[str]]:
    """Also returns what is wrong with the extensions. Each file is asked by itself, so that one spoils no other."""
    if extensions is None:
        return _BUILT_IN, ["the file was read without its project"]
    own: list[type[ChannelSettings]] = []
    faults = []
    for file in extensions.files:
        try:
            listed = Extensions((file,)).registered("CHANNELS")
        except InputError as error:
            faults.append(str(error))
            continue
        own += filter(_is_a_kind, listed)
        if not all(map(_is_a_kind, listed)):
            faults.append(f"{file}: each of CHANNELS must be a subclass of Channel, with a kind and a send")
    keys = [*_BUILT_IN, *(each.kind for each in set(own))]
    faults += [f"two channels have the kind {key!r}" for key in sorted(set(keys)) if keys.count(key) > 1]
    return _BUILT_IN | {each.kind: each for each in own if keys.count(each.kind) == 1}, faults


def _is_a_kind(listed: object) -> bool:
    is_concrete = isinstance(listed, type) and issubclass(listed, ChannelSettings) and not inspect.isabstract(listed)
    return is_concrete and isinstance(getattr(listed, "kind", None), str) and hasattr(listed, "send")


def _unavailable(key: str, settings: object, why: str) -> Unavailable:
    given = settings if isinstance(settings, dict) else {}
    variables = tuple(str(value) for name, value in given.items() if str(name).endswith("_env"))
    return Unavailable(reason=f"the kind {key!r} is not available: {why}", variables=variables)


_schema_fields: dict[str, Any] = {key: (kind | None, None) for key, kind in _BUILT_IN.items()}
_Schema = create_model(
    "Channel",
    __doc__="Exactly one key: a built-in kind of channel, or one that an extension adds.",
    __config__=ConfigDict(defer_build=True, json_schema_extra={"additionalProperties": {"type": ["object", "null"]}}),
    **_schema_fields,
)

ChannelEntry = Annotated[ChannelSettings, PlainValidator(_read_channel, json_schema_input_type=_Schema)]
