import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose.model.decision.confidence import fit_confidence


def test_it_recovers_the_true_chance_of_being_right():
    rng = np.random.default_rng(0)
    margins = rng.uniform(0, 2, 5000)
    right = rng.random(5000) < 1 / (1 + np.exp(-2 * margins - 0.2))
    confidence = fit_confidence(margins, right, 1.0)
    for margin in (0.0, 0.5, 1.5):
        assert confidence.of(margin, 3) == pytest.approx(1 / (1 + np.exp(-2 * margin - 0.2)), abs=0.03)


def test_a_clean_record_does_not_make_a_tie_certain():
    confidence = fit_confidence(np.linspace(0.8, 1.4, 40), np.ones(40, bool), 1.0)
    assert confidence.of(0.0, 2) < 0.65
    assert 0.93 < confidence.of(1.0, 2) < 0.995


def test_it_is_on_average_no_higher_than_the_honest_accuracy():
    margins = np.linspace(0.1, 1.5, 50)
    confidence = fit_confidence(margins, margins > 0.2, accuracy=0.7)
    assert np.mean([confidence.of(margin, 50) for margin in margins]) == pytest.approx(0.7, abs=0.01)


@given(st.lists(st.tuples(st.floats(-2, 30), st.booleans()), min_size=1, max_size=40), st.floats(0, 1))
def test_it_never_falls_with_the_margin_nor_below_chance(outcomes, accuracy):
    margins, right = map(np.array, zip(*outcomes, strict=True))
    confidence = fit_confidence(margins, right, accuracy)
    chances = [confidence.of(margin, 4) for margin in (-1e6, -1.0, 0.0, 1.0, 1e6)]
    assert chances == sorted(chances)
    assert 0.25 <= chances[0] <= chances[-1] <= 1
