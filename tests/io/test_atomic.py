"""A write that does not finish leaves the old file, and nothing else."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fairlearn_plugin.storage.atomic import replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="modes and signals are POSIX's")
STOPPED = """
import signal, sys
from fairlearn_plugin.storage.atomic import replacing

signal.signal(int(sys.argv[2]), signal.SIG_DFL)
with replacing(sys.argv[1]) as draft:
    draft.write_text("new")
    signal.raise_signal(int(sys.argv[2]))
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    return tmp_path / "out.csv"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_process_and_removes_the_draft(path, name):
    number = signal.Signals[name].value
    run = subprocess.run(
        [sys.executable, "-c", STOPPED, path, str(number)], cwd=Path(__file__).parents[2]
    )
    assert run.returncode == -number
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "old"


def test_a_full_disk_names_the_file(path):
    with pytest.raises(OSError, match=r"out\.csv: No space") as caught, replacing(path):
        raise OSError(errno.ENOSPC, "full")
    assert caught.value.errno == errno.ENOSPC
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "old"


def test_only_its_owner_can_read_a_draft(path):
    usual, before = path.stat().st_mode, signal.getsignal(signal.SIGTERM)
    path.chmod(0o640)
    for target in (path, path.with_name("new.csv")):
        with replacing(target) as draft:
            draft.write_text("new")
            assert draft.parent.stat().st_mode & 0o777 == 0o700
    assert (path.stat().st_mode & 0o777, target.stat().st_mode) == (0o640, usual)
    assert signal.getsignal(signal.SIGTERM) == before
