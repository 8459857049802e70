"""Every object stored by a release still gives the answers that it gave."""

import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sklearn

from fairlearn_plugin import Rule
from fairlearn_plugin.io import load
from tests.stored.answers import answers, read_rows

# Pickles open on the scikit-learn version that wrote them.
ARCHIVES = sorted(Path(__file__).parent.glob(f"fixtures/*-sklearn-{sklearn.__version__}.zip"))
OPENERS = {
    ".pickle": lambda path: pickle.loads(path.read_bytes()),
    ".skops": load,
    ".text": lambda path: Rule.from_json(path.read_bytes()),
}
SAVED = [
    pytest.param(path, Path(name), id=f"{path.stem}: {name}")
    for path in ARCHIVES
    for name in zipfile.ZipFile(path).namelist()
    if Path(name).suffix in OPENERS
]


def test_this_scikit_learn_has_the_first_releases_archive():
    if not ARCHIVES and not os.environ.get("REQUIRE_STORED_FIXTURES"):
        pytest.skip("no release was frozen on this scikit-learn version")
    assert any(path.name.startswith("state-v1-") for path in ARCHIVES)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize(("path", "member"), SAVED)
def test_answers_as_it_did(path, member, saved_again, tmp_path):
    name = member.stem
    with zipfile.ZipFile(path) as archive:
        item = OPENERS[member.suffix](Path(archive.extract(member.name, tmp_path)))
        expected = json.loads(archive.read(f"{name}.json"))
        rows = read_rows(archive.read("rows.json"))
    found = answers(name, pickle.loads(pickle.dumps(item)) if saved_again else item, rows)
    for question, answer in expected.items():
        if np.asarray(answer).dtype.kind == "f":
            np.testing.assert_allclose(found[question], answer, atol=1e-10, err_msg=question)
        else:
            assert found[question] == answer, question
