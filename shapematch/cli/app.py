"""Each module of `commands` as a subcommand."""

import importlib
import pkgutil

import typer

from shapematch.cli import commands


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Say which point of one 3D shape is which point of another.")(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        run = importlib.import_module(f"{commands.__name__}.{module.name}").run
        app.command(module.name, short_help=(run.__doc__ or "").partition("\n")[0])(run)
    return app
