import numpy as np
import pandas as pd
import pytest

from fairlearn_plugin import fit_rule
from fairlearn_plugin.benchmark import classes
from fairlearn_plugin.benchmark.cases import Plan
from fairlearn_plugin.benchmark.row_programme import decide_with, fit_offsets


def test_the_programme_and_the_plug_in_reach_the_same_optimum():
    rng = np.random.default_rng(0)
    groups = (rng.random(1500) < 0.3).astype(int)
    scores = np.array([rng.dirichlet([1 + 2 * group, 1, 2]) for group in groups])
    members = np.eye(2)[groups]
    decided = decide_with(fit_offsets(scores, members, 0.05), scores, members)
    shares = pd.DataFrame(decided).groupby(groups).mean().to_numpy()
    rule = fit_rule(scores, members, None, sensitive_features=None, tol=0.05)
    assert np.ptp(shares, axis=0).max() == pytest.approx(0.05, abs=0.006)
    assert (decided * scores).sum(axis=1).mean() == pytest.approx(rule.objective_value, abs=0.002)


def test_each_part_of_the_study_gives_a_table(tmp_path):
    one_of_each = {case.labels["setting"]: case for case in classes.cases(Plan(None, quick=True))}
    rows = [{**case.labels, **row} for case in one_of_each.values() for row in case.run()]
    fits, beside, growth = classes.summarise(pd.DataFrame(rows), tmp_path).values()
    assert fits["accuracy"].item() > 1 / 6 and growth["seconds"].item() > 0
    assert beside["accuracy"].item() == pytest.approx(
        beside["programme's accuracy"].item(), abs=0.03
    )
