"""Every Python snippet in the manual runs."""

import re

import pytest

import twinfold as tw
from support import ROOT, run_python

SNIPPETS = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL), 1)
]


@pytest.mark.parametrize("code", SNIPPETS)
def test_snippet_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_python(code)


def test_every_public_name_is_in_the_reference_with_a_docstring():
    listed = set(re.findall(r"`(\w+)[`.]", (ROOT / "docs/reference.md").read_text()))
    names = {name for name in dir(tw) if not name.startswith("_") and callable(getattr(tw, name))}
    assert names - listed == set()
    assert [name for name in names if not getattr(tw, name).__doc__] == []
