"""The chains of migrations. Each step turns one version's plain dictionary into the next's.

A format's version is the one that its last step gives, so it is raised only by adding a step.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ..plain import Plain
from . import ledger_1, version_1, version_2


@dataclass
class Format:
    steps: list[Callable[[Plain], Plain]]

    @property
    def version(self) -> int:
        return len(self.steps) + 1

    def migrated(self, plain: Plain, version: int) -> Plain:
        for step in self.steps[version - 1 :]:
            plain = step(plain)
        return plain


PICKLED_STATE = Format([version_1.upgrade_attributes, version_2.upgrade_attributes])
# Version 3 of a rule only adds fields, whose defaults keep the old meaning.
RULE = Format([version_1.upgrade_rule, dict])
LEDGER = Format([ledger_1.upgrade_ledger])
