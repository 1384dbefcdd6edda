"""The economies of a transient of BSIM transistors, none of which may cost it its accuracy."""

import numpy as np
import pytest
from folders import SUPPORT

import rlx_mc

LATCH = SUPPORT / "bsim_latch.cir"


@pytest.fixture(scope="module")
def study():
    return rlx_mc.Study(LATCH)


def test_slack_keeps_every_draw_within_the_solver_error_and_yields_to_reltol(study):
    loose = study.run(64)
    tight = rlx_mc.run(LATCH, 64, cards=[".options reltol=1e-6"])
    assert loose.transients[0].tolerance > 2e-5
    assert tight.transients[0].tolerance == 1e-6
    assert loose.transients[0].steps < tight.transients[0].steps / 2
    error = abs(loose.samples["delay"] - tight.samples["delay"]).max()
    assert error < min(2 * loose["delay"].solver_error, 0.05 * tight["delay"].std)


def test_waiting_for_its_neighbours_changes_no_draw(study):
    together = study.run(32).samples["delay"]
    np.testing.assert_array_equal(study.run(1).samples["delay"], together[:1])
    np.testing.assert_allclose(study.run(4, solver="dense").samples["delay"], together[:4], rtol=1e-6)
