"""The `shapematch` command. Each module of `commands` is one subcommand, and imports its libraries when it runs."""

import gc
import importlib
import pkgutil
import sys
import warnings

import typer

from shapematch.cli import commands
from shapematch.errors import InputError


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Say which point of one 3D shape is which point of another.")(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").run)
    return app


def main(arguments: list[str] | None = None) -> None:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"note: {message}", file=sys.stderr)  # type: ignore[assignment]
            build_app()(arguments, prog_name="shapematch")
    except InputError as error:
        sys.exit(f"error: {error}")


def program() -> None:
    """`main` as a whole process. torch and numba make a million lasting objects, which are slow to keep scanning."""
    gc.set_threshold(1_000_000)
    try:
        main()
    finally:
        gc.freeze()
