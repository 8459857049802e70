"""The command `sample`: two files on which to try the others."""

import argparse
from pathlib import Path

from ..datasets import CREDITS, load_adult
from ..storage.atomic import replacing
from .paths import check_output
from .printing import tell

NEW_ROWS = 5_000


def sample(arguments: argparse.Namespace) -> None:
    data = load_adult()
    people = data.X.join(data.sensitive_features).assign(income=data.y.map({0: "<=50K", 1: ">50K"}))
    people.insert(0, "id", people.index + 1)
    tables = {
        "past.csv": people[:-NEW_ROWS],
        "new.csv": people[-NEW_ROWS:].drop(columns="income"),
    }
    files = {
        Path(arguments.folder, name): table.to_csv(index=False, lineterminator="\n").encode()
        for name, table in tables.items()
    }
    Path(arguments.folder).mkdir(parents=True, exist_ok=True)
    for path in files:
        check_output(
            str(path), "sample", {}, "the sample", lambda p: p.read_bytes() in files.values()
        )
    for path, content in files.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
    past, new = files
    tell(f"Wrote {past}, with each person's income, and {new}, without. {CREDITS['adult']}")
