"""The examples and the code in the docs run, and the docs' links lead somewhere."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn import config_context

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE = {
    page: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL) for page in PAGES
}


EXAMPLES = [
    pytest.param(path, id=path.name, marks=[pytest.mark.slow] * ("dask" in path.name))
    for path in sorted(ROOT.glob("examples/*.py"))
]


@pytest.mark.parametrize("path", EXAMPLES)
def test_example(path, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "dask" in path.name:  # Its workers import the main module again.
        subprocess.run([sys.executable, path], check=True)
    else:
        with config_context():
            runpy.run_path(str(path), run_name="__main__")
    assert re.search(r"\d\.\d", capfd.readouterr().out)


@pytest.mark.parametrize("page", [page for page in PAGES if CODE[page]], ids=lambda page: page.name)
def test_code_in_page(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with config_context():
        exec(compile("\n".join(CODE[page]), page.name, "exec"), {"__name__": "page"})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
