import shlex

import pytest

from fairlearn_plugin.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder, and gives its two streams."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        found, (out, err) = main(shlex.split(command)), capsys.readouterr()
        assert found == status, err
        assert status != 2 or (out == "" and err.count("\n") == 1 and err.startswith("error: "))
        return out, err

    return run
