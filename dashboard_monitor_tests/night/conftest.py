import pytest

from dashboard_monitor.night import detection


@pytest.fixture
def shop(monitor):
    """Nevada is so small that a total is within its band without it. `feed` has the right rows."""
    monitor.spoil("DELETE FROM gold.daily WHERE state = 'NV' AND n >= 100; CREATE TABLE feed AS FROM gold.daily")
    return monitor


@pytest.fixture
def asked(monkeypatch):
    """The night of each statement that detection sends to the warehouse."""
    nights, ask = [], detection._ask
    monkeypatch.setattr(detection, "_ask", lambda *given: nights.append(given[-1]) or ask(*given))
    return nights
