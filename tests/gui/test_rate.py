"""The rates beside the rig's live view."""

import numpy as np
import pytest

from stokeslab.app.gui.devices.rate import Rate, rate_text

STEADY_S = np.arange(0, 10, 1 / 12)


@pytest.mark.parametrize(
    ("times_s", "now_s", "text"),
    [
        ([], 5, "–"),
        (STEADY_S, 10, "12 a second"),
        (STEADY_S[np.arange(120) % 3 > 0], 10, "8 a second"),  # every third is skipped
        (np.arange(0, 10, 2.5), 9.9, "one in 2.5 s"),  # none in the last second
        ([*STEADY_S, 11.5, 11.5 + 1 / 12], 11.6, "12 a second"),  # just after a shot
        (STEADY_S, 13, "paused"),
    ],
)
def test_a_rate_is_the_streams_own_however_slow_or_interrupted(times_s, now_s, text):
    rate = Rate()
    for time_s in times_s:
        rate.note(time_s)
    assert rate_text(rate.per_s(now_s)) == text
