import re
from html import unescape

from dashboard_monitor_tests.operations.test_data_dates import NEWEST, show
from dashboard_monitor_tests.operations.test_stopped_feeds import march, stop_on_the_8th, stops


def test_the_pages_say_that_a_feed_stopped_and_lead_to_its_suppression(empty_folder, start):
    show(empty_folder, NEWEST)
    stop_on_the_8th(empty_folder)
    web, (stop,) = start(), stops(empty_folder, march(10))
    for path in ("/?state=stale", "/dashboard?name=claims"):
        page = web.get(path).text
        assert stop.message in page
    address = unescape(re.search(r'href="(/suppressions/new[^"]+)"', page)[1])
    scope = dict(web.get(address).url.params)
    assert scope == {"scope.dashboard": "claims", "scope.dataset": "d0", "scope.column": "day"}

    form = scope | {"reason": "Retired", "owner": "ops", "based_on": 0, "action": "save"}
    web.post("/suppressions/edit", data=form).raise_for_status()
    assert "/dashboard?name=claims" in web.get("/?state=right").text
