from datetime import date
from decimal import Decimal

import pytest

from dashboard_monitor.dashboards.lakeview.model import Encoding
from dashboard_monitor.model.formats import display


@pytest.mark.parametrize(
    ("value", "style", "template", "text"),
    [
        (None, None, None, "blank"),
        (1234567, None, None, "1,234,567"),
        (0.0000123456, None, None, "0.0000123"),
        (0.23125, {"type": "number-percent", "decimalPlaces": {"type": "max", "places": 2}}, None, "23.13%"),
        (Decimal("-1500"), {"type": "number-currency", "abbreviation": "compact"}, None, "-$1.5K"),
        (999_999, {"abbreviation": "compact", "decimalPlaces": {"places": 1}}, None, "1M"),
        (2, {"decimalPlaces": {"type": "exact", "places": 2}, "suffix": "h"}, None, "2.00h"),
        (4.5, None, "+{{ @formatted }} pts", "+4.5 pts"),
        (date(2026, 3, 4), {"type": "date"}, None, "Mar 4, 2026"),
        (float("nan"), {"type": "number-percent"}, None, "nan"),
    ],
)
def test_values_in_the_tiles_own_format(value, style, template, text):
    assert display(value, Encoding.model_validate({"format": style, "formatTemplate": template}).number_format) == text
