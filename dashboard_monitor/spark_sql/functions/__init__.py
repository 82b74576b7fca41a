"""Every supported function and operator. Importing a module enters its functions in the registry."""

from . import (  # noqa: F401
    aggregates,
    collections,
    conversions,
    dates,
    generators,
    higher_order,
    json,
    matching,
    numbers,
    operators,
    predicates,
    statistics,
    text,
    windows,
)
