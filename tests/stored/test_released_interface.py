"""A program written from the reference of 0.2 finds every name, argument and flag that it used."""

import json
import pkgutil
from pathlib import Path

import pytest

from tests.stored.interface import arguments, flags

RELEASED = json.loads((Path(__file__).parent / "fixtures/interface-0.2.json").read_text())


@pytest.mark.parametrize(("name", "released"), RELEASED["names"].items(), ids=RELEASED["names"])
def test_name_takes_its_arguments(name, released):
    item = pkgutil.resolve_name(name)
    assert item is not None
    if released is None:
        return
    # An argument that was required may gain a default.
    was_required = {name for name, _, default in released if default is None}
    current = [[n, kind, None if n in was_required else d] for n, kind, d in arguments(item)]
    for argument in released:
        assert argument in current
    by_position = [each for each in released if each[1].startswith("POSITIONAL")]
    assert current[: len(by_position)] == by_position
    required = [each for each in current if each[2] is None and not each[1].startswith("VAR")]
    assert all(each in released for each in required)


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_command_takes_its_flags(command):
    current = flags()[command]
    for flag, choices in RELEASED["flags"][command].items():
        assert set(choices) <= set(current[flag])
