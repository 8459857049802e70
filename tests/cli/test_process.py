"""The command as a shell sees it."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import fairlearn_plugin
from fairlearn_plugin.cli import main

ROOT = Path(__file__).parents[2]
# Presses Ctrl-C as NumPy starts to load, which is early in any command.
INTERRUPTED_START = """
import runpy, signal, sys

class Finder:
    def find_spec(self, name, *_):
        if name == "numpy":
            sys.meta_path.remove(self)
            signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
sys.argv[1:] = ["demo"]
runpy.run_module("fairlearn_plugin", run_name="__main__")
"""


def test_ctrl_c_while_the_libraries_load():
    command = [sys.executable, "-c", INTERRUPTED_START]
    run = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert (run.returncode, run.stdout, run.stderr) == (130, "", "Interrupted.\n")


def test_version_has_one_source(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"fairlearn-plugin {fairlearn_plugin.__version__}\n"
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert "version" not in settings["project"]
    assert ROOT / settings["tool"]["hatch"]["version"]["path"] == Path(fairlearn_plugin.__file__)


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_goes_to_standard_error_if_asked(data, capsys, verbose):
    options = {"methods": ["unmitigated"], "n_splits": 2, "verbose": verbose}
    fairlearn_plugin.compare(*data[:2], sensitive_features=data[2], **options)
    out, err = capsys.readouterr()
    assert not out and ("comparing: 100%" in err) == verbose == bool(err)
