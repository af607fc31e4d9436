import inspect
import re
import runpy
import shlex
from importlib import import_module
from pathlib import Path

import pytest

from shapematch.cli import main
from shapematch.transport.methods import METHODS

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
SCRIPTS = {
    page.name: found[1] for page, text in PAGES.items() if (found := re.search(r"```python\n(.*?)```", text, re.S))
}
REFERENCE = runpy.run_path(str(ROOT / "docs/make_reference.py"))


def command_lines(text):
    blocks = re.findall(r"^```\w*\n(.*?)^```", text.replace("\\\n", ""), re.S | re.M)
    return [shlex.split(line, comments=True) for line in re.findall(r"^shapematch (.*)", "".join(blocks), re.M)]


def anchors(text):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)}


@pytest.mark.parametrize("page", SCRIPTS)
def test_the_opening_script_runs_and_shows_something(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text(SCRIPTS[page], encoding="utf-8")
    runpy.run_path("example.py", run_name="__main__")
    assert capsys.readouterr().out or len(list(tmp_path.iterdir())) > 1


def test_the_readme_commands_write_what_they_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("assets").symlink_to(ROOT / "assets")
    quicker = {"view": ["--screenshot", "view.png"], "interpolate": ["--frames", "2"]}
    for words in command_lines(PAGES[ROOT / "README.md"]):
        with pytest.raises(SystemExit) as ended:
            main(words + quicker.get(words[0], []))
        assert not ended.value.code
        assert all(Path(word).stat().st_size for word in words if "." in word)


def test_every_command_line_parses():
    commands = REFERENCE["commands"]()
    lines = [words for text in PAGES.values() for words in command_lines(text)]
    for name, *arguments in lines:
        commands[name].make_context(name, arguments)
    assert {name for name, *_ in lines} >= set(commands) - {"demo"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = (page.parent / name).resolve() if name else page
        assert linked.exists(), name
        assert not anchor or anchor in anchors(linked.read_text(encoding="utf-8")), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in PAGES[ROOT / "README.md"]
    ] == []


def test_the_reference_is_what_the_code_says():
    assert PAGES[ROOT / "docs/reference.md"] == REFERENCE["reference"](), "run `make reference`"


@pytest.mark.parametrize("name", METHODS)
def test_the_table_of_methods_has_each_solvers_samples_and_options(name):
    [row] = re.findall(rf"^\| \[?`{name}`.*", PAGES[ROOT / "docs/methods.md"], re.M)
    *_, samples, options, _ = row.split("|")
    parameters = inspect.signature(METHODS[name].solver).parameters
    assert samples.strip() == f"{METHODS[name].shape_samples:,}"
    for option, default in re.findall(r"`(\w+)=?([^`]*)`", options):
        assert option in parameters
        assert not default or float(default) == parameters[option].default


def test_the_benchmark_has_a_row_for_every_public_function_method_and_command(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    rows, inputs = import_module("survey.rows").ROWS, import_module("survey.inputs").Inputs
    words = {word for name in rows if not name.startswith("shapematch ") for word in re.findall(r"[\w.-]+", name)}
    functions = {name for name, thing in REFERENCE["public_names"]() if inspect.isfunction(thing)}
    assert (functions | set(METHODS)) - words == set()
    assert {f"shapematch {name}" for name in REFERENCE["commands"]()} - set(rows) == set()
    jobs = [job for row in rows.values() for job in (row.job, *row.peers.values())]
    assert {name for job in jobs for name in inspect.signature(job).parameters} - {"count", *dir(inputs)} == set()
