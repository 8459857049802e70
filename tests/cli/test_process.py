"""The command as a shell sees it."""

import io
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import fairlearn_plugin
from fairlearn_plugin import progress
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


def test_workers_leave_ctrl_c_to_the_command():
    script = """
import signal
from joblib import Parallel, delayed
from fairlearn_plugin.cli.interrupts import start_quiet_workers

signal.signal(signal.SIGINT, signal.default_int_handler)
start_quiet_workers(2)
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
assert set(Parallel(2)([delayed(signal.getsignal)(signal.SIGINT)] * 4)) == {signal.SIG_IGN}
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


def test_version_has_one_source(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"fairlearn-plugin {fairlearn_plugin.__version__}\n"
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert "version" not in settings["project"]
    assert ROOT / settings["tool"]["hatch"]["version"]["path"] == Path(fairlearn_plugin.__file__)


def test_a_log_gets_plain_lines(data, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    options = {"methods": ["unmitigated"], "n_splits": 2, "verbose": True}
    fairlearn_plugin.compare(*data[:2], sensitive_features=data[2], **options)
    assert capsys.readouterr().err == (
        "comparing: 2 to do\ncomparing: 1 of 2 done\ncomparing: 2 of 2 done\n"
    )


def test_a_terminal_gets_a_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    assert list(progress.tracked("ab", "letters")) == ["a", "b"]
    assert "\rletters: 100%" in sys.stderr.getvalue()
