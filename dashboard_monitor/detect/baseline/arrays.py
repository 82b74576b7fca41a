"""Order statistics over many series at once. NaN marks a night with no value, and is skipped."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Ints = NDArray[np.intp]

_LARGEST_SINGLE = np.finfo(np.float32).max


def count(values: Floats) -> Ints:
    return np.asarray(np.einsum("...i->...", ~np.isnan(values), dtype=np.intp))  # `sum` is slow along a short axis


def ranked(ordered: Floats | NDArray[np.float32], place: Ints) -> Floats:
    """Each series' value at a place of its own, counted from 0 along the last axis."""
    within = np.minimum(np.maximum(place, 0), ordered.shape[-1] - 1)
    starts = np.arange(0, ordered.size, ordered.shape[-1]).reshape(within.shape)
    return np.asarray(ordered.take(starts + within))  # `np.take_along_axis` is several times slower


def median(values: Floats, least: int = 1) -> Floats:
    """Along the last axis; NaN where fewer than `least` values are known. `np.nanmedian` is many times slower."""
    ordered, known = np.sort(values, axis=-1), count(values)
    return np.where(known >= least, np.add(*_middle_two(ordered, known)) / 2, np.nan)


def _middle_two(ordered: Floats, known: Ints) -> tuple[Floats, Floats]:
    """They are one and the same if an odd number are `known`. With none known they mean nothing."""
    starts = np.arange(0, ordered.size, ordered.shape[-1]).reshape(known.shape)
    return ordered.take(starts + ((known - 1) >> 1)), ordered.take(starts + (known >> 1))


def mean(values: Floats) -> Floats:
    return divide(np.nansum(values, axis=-1), count(values).astype(float))


def cautious_median(values: Floats, least: int = 1) -> Floats:
    """Of two middle values it takes the one nearer to zero, so that one odd night in two proves nothing."""
    ordered, known = np.sort(values, axis=-1), count(values)
    return np.where(known >= least, np.clip(0, *_middle_two(ordered, known)), np.nan)


def cautious_medians_of_others(values: Floats) -> Floats:
    """For each value, the `cautious_median` of the others along the last axis."""
    ordered, known = np.sort(values, axis=-1), count(values)

    def among_the_others(place: Ints) -> Floats:
        here, following = (ranked(ordered, each)[..., None] for each in (place, place + 1))
        return np.where(values <= here, following, here)

    medians = np.clip(0, among_the_others((known - 2) // 2), among_the_others((known - 1) // 2))
    medians[known < 2] = np.nan
    return np.where(np.isnan(values), cautious_median(values)[..., None], medians)


def deviation(errors: Floats) -> Floats:
    """A standard deviation about zero, which the worst tenth of the errors cannot inflate: they may be faults."""
    sizes, known = np.abs(errors), count(errors)
    ordered = np.sort(np.minimum(sizes, _LARGEST_SINGLE).astype(np.float32), axis=-1)  # several times faster
    # In a normal distribution this is 2.5 deviations, and so leaves ordinary errors as they are.
    cap = 1.5 * ranked(ordered, known - 1 - np.maximum(known // 10, 1))
    capped = np.fmax(np.minimum(sizes, cap[..., None]), 0)  # NaN becomes 0
    return np.sqrt(divide(np.einsum("...i,...i->...", capped, capped), known.astype(float)))


def after(nights: Mask) -> Mask:
    """The nights that follow these."""
    return np.column_stack([np.zeros(len(nights), dtype=bool), nights[:, :-1]])


def trailing_medians(values: Floats, sizes: Sequence[int]) -> Floats:
    """For each size, series and night: the median of that many known values before the night."""
    is_known = ~np.isnan(values)
    packed = known_or(np.take_along_axis(values, np.argsort(~is_known, axis=1, kind="stable"), axis=1), 0)
    rows, place = np.arange(len(values))[:, None], np.cumsum(is_known, axis=1) - is_known
    return np.stack([np.where(place > 0, _running_medians(packed, size)[rows, place - 1], np.nan) for size in sizes])


def _running_medians(values: Floats, size: int) -> Floats:
    """Of the `size` values that end with each, or of as many as there are. `size` is odd, and no value is NaN."""
    assert size % 2
    if size == 1:
        return values
    # Infinities of alternate signs fill a window that is short. If one is left over, it picks one of two middle values.
    filling = np.resize([np.inf, -np.inf], size - 1)

    def filtered(filling: Floats, values: Floats) -> Floats:
        padded = np.column_stack([np.tile(filling, (len(values), 1)), values])
        centred: Floats = median_filter(padded.ravel(), size).reshape(padded.shape)
        return centred[:, size // 2 : size // 2 + values.shape[1]]

    medians = filtered(filling, values)
    medians[:, : size - 1] = (medians[:, : size - 1] + filtered(-filling, values[:, : size - 1])) / 2
    return medians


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
