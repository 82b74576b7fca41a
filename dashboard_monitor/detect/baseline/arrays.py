"""Order statistics over many series at once. NaN marks a night with no value, and is skipped."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Ints = NDArray[np.intp]


def count(values: Floats) -> Ints:
    return np.asarray((~np.isnan(values)).sum(axis=-1))


def ranked(ordered: Floats, place: Ints) -> Floats:
    """Each series' value at a place of its own, counted from 0 along the last axis."""
    return np.take_along_axis(ordered, np.clip(place, 0, ordered.shape[-1] - 1)[..., None], axis=-1)[..., 0]


def median(values: Floats, least: int = 1) -> Floats:
    """Along the last axis; NaN where fewer than `least` values are known. `np.nanmedian` is many times slower."""
    ordered, known = np.sort(values, axis=-1), count(values)
    return np.where(known >= least, (ranked(ordered, (known - 1) // 2) + ranked(ordered, known // 2)) / 2, np.nan)


def mean(values: Floats) -> Floats:
    return divide(np.nansum(values, axis=-1), count(values).astype(float))


def trimmed_mean(values: Floats, least: int) -> Floats:
    """Without the lowest and the highest."""
    ordered, known = np.sort(values, axis=-1), count(values)
    inner = np.nansum(ordered, axis=-1) - ordered[..., 0] - ranked(ordered, known - 1)
    return np.where(known >= least, divide(inner, (known - 2).astype(float)), np.nan)


def windows(values: Floats, before: int, after: int, size: int) -> Floats:
    """Every run of `size` nights, with unknown nights added at both ends."""
    return sliding_window_view(np.pad(values, ((0, 0), (before, after)), constant_values=np.nan), size, axis=1)


def last_known(values: Floats) -> tuple[Floats, Ints]:
    """Each series' latest value, and how many nights have been missed since."""
    missed = np.argmax(~np.isnan(values[:, ::-1]), axis=1)
    return ranked(values, values.shape[1] - 1 - missed), missed


def divide(numerator: Floats, denominator: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(denominator == 0, np.nan, numerator / denominator)


def known_or(values: Floats, fallback: Floats | float) -> Floats:
    return np.where(np.isnan(values), fallback, values)


def known(number: float) -> float | None:
    return float(number) if np.isfinite(number) else None
