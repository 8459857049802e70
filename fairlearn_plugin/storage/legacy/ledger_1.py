"""Format 1 of a ledger on disk, which recorded neither when a charge was made nor a label."""

from ..plain import Plain


def upgrade_ledger(old: Plain) -> Plain:
    return {**old, "charges": [{**each, "time": None, "label": ""} for each in old["charges"]]}
