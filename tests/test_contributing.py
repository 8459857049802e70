"""The recipe for adding a rate works as it is written."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
TRIAL = """
import numpy as np
from fairlearn_plugin import NoHarm, Parity, Rule, fit_rule

rng = np.random.default_rng(0)
group = rng.integers(2, size=4000)
risk = np.where(group, rng.uniform(0.3, 0.8, 4000), rng.uniform(0, 0.55, 4000))
y, members = rng.random(4000) < risk, dict.fromkeys((0, 1), np.eye(2)[group])
parity = Parity("false_alarm_parity", tol=0.01)
for policy in ([parity], [parity, NoHarm("false_alarm_rate")]):
    rule = fit_rule(risk, members, y, sensitive_features=group, constraints=policy)
    alarms = Rule.from_json(rule.to_json()).decision_probability(risk, members) * ~y
    print(np.ptp([alarms[group == each].mean() for each in (0, 1)]))

# With no labels or groups, the rate's denominator is estimated too.
likely = {0: np.c_[1 - risk, risk], 1: np.c_[risk**2, 1 - risk**2]}
rule = fit_rule(risk, likely, None, sensitive_features=None, constraints=[parity])
alarms = rule.decision_probability(risk, likely) * (1 - risk) @ likely[0]
print(np.ptp(alarms / ((1 - risk) @ likely[0] + risk @ likely[1])))
"""


def test_adding_a_rate(tmp_path):
    page = (ROOT / "docs/contributing.md").read_text("utf-8")
    (formula,) = re.findall(r'`("false_alarm_rate": .*?)`', page)
    (criterion,) = re.findall(r"`(Criterion\(.*?)`", page)
    package = shutil.copytree(ROOT / "fairlearn_plugin", tmp_path / "fairlearn_plugin")
    for name, start, added in (
        ("counts/rates.py", r"_FORMULAS: .* = \{", formula),
        ("counts/rates.py", r"_LOWER_IS_BETTER = \{", '"false_alarm_rate"'),
        ("policy/criteria.py", r"for criterion in \(", criterion),
    ):
        assert f"`{name}`" in page
        source = re.sub(start, rf"\g<0>{added},", (package / name).read_text("utf-8"), count=1)
        (package / name).write_text(source, "utf-8")
    run = subprocess.run(
        [sys.executable, "-c", TRIAL], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert [float(gap) <= 0.01 + 1e-9 for gap in run.stdout.split()] == [True] * 3
