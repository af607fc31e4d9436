import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = {
    page.name: found[1] for page in PAGES if (found := re.search(r"```python\n(.*?)```", page.read_text(), re.S))
}


@pytest.mark.parametrize("page", SCRIPTS)
def test_the_opening_script_runs_and_shows_something(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text(SCRIPTS[page])
    runpy.run_path("example.py", run_name="__main__")
    assert capsys.readouterr().out or len(list(tmp_path.iterdir())) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
