import pytest

from aeui.server import frame_pacing
from aeui.server.frame_pacing import FramePacer


@pytest.mark.parametrize(
    ("connection_count", "frame_seconds", "expected_seconds"),
    [(1, 0.02, 0.1), (100, 0.02, 4), (100, 0.0001, 0.1), (200, 0.001, 0.2), (1, 60, 0.2)],
)
def test_interval_follows_the_recent_cost(
    monkeypatch, connection_count, frame_seconds, expected_seconds
):
    monkeypatch.setattr(frame_pacing, "SEND_SECONDS", 0)
    pacer = FramePacer(min_interval_seconds=0.1, core_share=0.5, cached_core_share=1)
    pacer.connections.update(range(connection_count))
    for seconds in [0.05] * 10 + [frame_seconds] * frame_pacing.SAMPLE_COUNT:
        pacer.record_frame(seconds)
    assert pacer.interval_seconds == pytest.approx(expected_seconds)
