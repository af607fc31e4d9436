"""Write reference.md from the code's signatures, docstrings and help texts: `make reference`."""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

from typer.main import get_command

from shapematch.cli.app import build_app

PAGE = Path(__file__).with_name("reference.md")
MODULES = [
    "shapematch",
    "shapematch.io",
    "shapematch.tools.landmarks",
    "shapematch.tools.transfer",
    "shapematch.tools.interpolation",
    "shapematch.evaluation",
    "shapematch.transport.sliced",
    "shapematch.training",
    "shapematch.figures",
    "shapematch.figures.objects",
    "shapematch.render",
]
MAIN_NAMES = (
    *("load", "match", "Match", "load_match", "prepare", "transfer", "wrap", "interpolate"),
    *("transfer_landmarks", "match_collection", "analyze", "score_map"),
)
OPAQUE = {"Prepared"}  # its fields are the matcher's own
OPENING = """# Reference

Every command and public name. `make reference` writes this page from the code, and a test holds the two together.
`help(name)` has each one's whole description. A `progress` argument is called with a stage's name and the fraction
done, and `inputs` lists files that must not be overwritten.

A command reports a failure in one line. It then exits with 1, or with 2 for wrong usage.
"""


def public_names():
    """{(name, object): module's name}, each under the first module that has it."""
    found = {}
    for module in map(import_module, MODULES):
        own = [name for name, thing in vars(module).items() if getattr(thing, "__module__", "") == module.__name__]
        for name in getattr(module, "__all__", [name for name in own if not name.startswith("_")]):
            if not inspect.ismodule(thing := getattr(module, name)):
                found.setdefault((name, thing), module.__name__)
    return found


def commands():
    return get_command(build_app()).commands


def table(headings, rows):
    lines = (" | ".join(cell.replace("|", "\\|") for cell in row) for row in (headings, ["-"] * len(headings), *rows))
    return "".join(f"| {line} |\n" for line in lines)


def first_paragraph(text):
    return " ".join((text or "").split("\n\n")[0].split())


def command_section(name, command):
    def row(parameter):
        words = [*parameter.opts, *parameter.secondary_opts] if parameter.opts[0].startswith("-") else []
        spelt = " ".join(filter(None, [", ".join(words), parameter.metavar])) or parameter.name.upper()
        default = "" if parameter.default is None or parameter.default is False else str(parameter.default)
        return f"`{spelt}`", "required" if parameter.required else default.replace("True", "on"), parameter.help or ""

    rows = table(("Argument", "Default", "Meaning"), map(row, command.params))
    return f"## `shapematch {name}`\n\n{first_paragraph(command.help)}\n\n{rows}"


def parameters(function):
    def bare(parameter):
        default = ... if callable(parameter.default) and parameter.default is not parameter.empty else parameter.default
        return parameter.replace(annotation=parameter.empty, default=default)

    listed = [bare(each) for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return str(inspect.Signature(listed)).replace("=Ellipsis", "=...").replace("=<factory>", "=...")


def members(kind):
    """A class's own fields, properties and methods."""
    fields = {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    for name in dict.fromkeys([*inspect.get_annotations(kind), *vars(kind)]):
        if not name.startswith("_"):
            member = None if name in fields else getattr(kind, name, None)
            yield f"`.{name}{parameters(member) if inspect.isfunction(member) or inspect.ismethod(member) else ''}`"


def name_row(name, thing):
    if inspect.isfunction(thing):
        return f"`{name}{parameters(thing)}`", first_paragraph(thing.__doc__)
    if inspect.isclass(thing):
        # A dataclass with no docstring is given its own signature for one.
        about = "" if (thing.__doc__ or "").startswith(f"{name}(") else first_paragraph(thing.__doc__)
        called = parameters(thing) if "__init__" in vars(thing) and not dataclasses.is_dataclass(thing) else ""
        return f"`{name}{called}`", f"{about} {'' if name in OPAQUE else ', '.join(members(thing))}".strip()
    return f"`{name}`", f"`{thing!r}`" if isinstance(thing, tuple) else "A type, for annotations."


def reference():
    names = public_names()
    main = [(name, getattr(import_module("shapematch"), name)) for name in MAIN_NAMES]
    first = f"## The main names\n\n{table(('Name', 'What it is'), (name_row(*entry) for entry in main))}"
    sections = [OPENING, first, *(command_section(*entry) for entry in commands().items())]
    for module in MODULES:
        rows = [name_row(*entry) for entry, home in names.items() if home == module and entry not in main]
        sections += [f"## `{module}`\n\n{table(('Name', 'What it is'), rows)}"] if rows else []
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
