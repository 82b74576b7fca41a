from dashboard_monitor.delivery.outbox.queue import notices_of


def test_reading_an_incidents_notices_makes_no_outbox(empty_folder):
    assert notices_of(empty_folder.project, "20260314-0a1b2c3d") == []
    assert not (empty_folder.root / ".monitor").exists()
