from aeui.lessons.evaluation import evaluate_lesson
from aeui.panels.base import PanelContext, PanelKey, render_panel
from aeui.publish.panel_inputs import create_inputs, find_offered_inputs
from aeui.publish.recording import MAX_PAIRED_SLIDER_STOPS
from tests.support.lessons import LESSONS


def test_recorded_slider_stops_can_meet_the_challenge_of_lesson_10():
    output = render_panel(PanelKey("hand-posterior"), PanelContext())
    offered = find_offered_inputs([output], MAX_PAIRED_SLIDER_STOPS)
    means, deviations = offered["control_values.mean"], offered["control_values.deviation"]
    assert (means.values[0], means.slider_value, means.values[-1]) == (-1, 0, 3)
    assert len(means.values) <= MAX_PAIRED_SLIDER_STOPS
    assert 1.1 in means.values and 0.5 in deviations.values
    inputs = create_inputs({"control_values.mean": 1.1, "control_values.deviation": 0.5})
    assert evaluate_lesson(LESSONS[10], PanelContext(inputs=inputs)).is_challenge_met
