"""Order statistics over many series at once. NaN marks a night with no value, and is skipped."""

from collections.abc import Sequence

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
    within = np.minimum(np.maximum(place, 0), ordered.shape[-1] - 1)
    return np.take_along_axis(ordered, within[..., None], axis=-1)[..., 0]


def median(values: Floats, least: int = 1) -> Floats:
    """Along the last axis; NaN where fewer than `least` values are known. `np.nanmedian` is many times slower."""
    ordered, known = np.sort(values, axis=-1), count(values)
    return np.where(known >= least, (ranked(ordered, (known - 1) // 2) + ranked(ordered, known // 2)) / 2, np.nan)


def mean(values: Floats) -> Floats:
    return divide(np.nansum(values, axis=-1), count(values).astype(float))


def cautious_median(values: Floats, least: int = 1) -> Floats:
    """Of two middle values it takes the one nearer to zero, so that one odd night in two proves nothing."""
    ordered, known = np.sort(values, axis=-1), count(values)
    return np.where(known >= least, np.clip(0, ranked(ordered, (known - 1) // 2), ranked(ordered, known // 2)), np.nan)


def deviation(errors: Floats) -> Floats:
    """A standard deviation about zero, which the worst tenth of the errors cannot inflate: they may be faults."""
    sizes, known = np.sort(np.abs(errors), axis=-1), count(errors)
    # In a normal distribution this is 2.5 deviations, and so leaves ordinary errors as they are.
    cap = 1.5 * ranked(sizes, known - 1 - np.maximum(known // 10, 1))
    return np.sqrt(mean(np.minimum(sizes, cap[..., None]) ** 2))


def after(nights: Mask) -> Mask:
    """The nights that follow these."""
    return np.column_stack([np.zeros(len(nights), dtype=bool), nights[:, :-1]])


def trailing_medians(values: Floats, sizes: Sequence[int]) -> Floats:
    """For each size, series and night: the median of that many known values before the night."""
    is_known, longest = ~np.isnan(values), max(sizes)
    packed = np.take_along_axis(values, np.argsort(~is_known, axis=1, kind="stable"), axis=1)
    padded = np.column_stack([np.full((len(values), longest), np.nan), packed])
    windows, place = sliding_window_view(padded, longest, axis=1), np.cumsum(is_known, axis=1) - is_known
    return np.stack([np.take_along_axis(median(windows[..., -size:]), place, axis=1) for size in sizes])


def last_known(values: Floats) -> tuple[Floats, Ints]:
    """Each series' latest value, and how many nights have been missed since."""
    missed = np.argmax(~np.isnan(values[:, ::-1]), axis=1)
    return ranked(values, values.shape[1] - 1 - missed), missed


def divide(numerator: Floats, denominator: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(denominator == 0, np.nan, numerator / denominator)


def known_or(values: Floats, fallback: Floats | float) -> Floats:
    return np.where(np.isnan(values), fallback, values)


def tidy(values: Floats) -> Floats:
    """To twelve digits, without the dust that a scale and its inverse leave."""
    with np.errstate(all="ignore"):
        unit = 10.0 ** np.minimum(11 - np.floor(np.log10(np.abs(values))), 300)
        return np.asarray(np.round(values * unit) / unit)


def known(number: float) -> float | None:
    return float(number) if np.isfinite(number) else None
