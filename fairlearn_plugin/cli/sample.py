"""The command `sample`: two files on which to try the others."""

import argparse
from pathlib import Path

from ..atomic import replacing
from ..datasets import CREDITS, load_adult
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
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise ValueError(f"{path} exists and is not the sample; name another folder.")
    Path(arguments.folder).mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
    past, new = files
    tell(f"Wrote {past}, with each person's income, and {new}, without. {CREDITS['adult']}")
