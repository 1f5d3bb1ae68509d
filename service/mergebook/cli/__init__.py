"""The `mergebook` command. A subcommand's module is imported only when it runs, so client commands start quickly."""

import atexit
import gc
import importlib
import os
import sys
from typing import Any

import click

from mergebook.cli.terminal import inert
from mergebook.errors import Problem

# name: (where it is defined, its line in --help)
_TEXT = {
    "encode": ("tokens:encode", "Turn text into ids, or a corpus into a flat token file."),
    "decode": ("tokens:decode", "Turn ids back into text."),
    "count": ("count:count", "Count the tokens in files or standard input."),
    "truncate": ("slices:truncate", "Cut a text to a number of tokens."),
    "chunk": ("slices:chunk", "Cut a text into slices that each fit a number of tokens."),
}
_MAKING = {
    "train": ("train:train", "Train a vocabulary on files, folders or standard input."),
    "tally": ("tally:tally", "Count a corpus where it lies, for training without an upload."),
    "compare": ("compare:compare", "Show what your files cost with each of several models."),
    "jobs": ("train:jobs", "List trainings, or show or wait for one."),
    "cancel": ("train:cancel", "Cancel a training."),
    "shrink": ("versions:shrink", "Store a smaller model, made of a model's first merges."),
    "import": ("transfer:import_", "Store a tokenizer's file, folder or repository, ids unchanged."),
    "amend": ("transfer:amend", "Store a version with a chat template, roles or more special tokens."),
    "export": ("transfer:export", "Download a model in another library's format."),
}
_REGISTRY = {
    "models": ("models:models", "List models, or show one model or version."),
    "tokens": ("vocabulary:tokens", "Look up a model's tokens."),
    "merges": ("vocabulary:merges", "List a model's merges."),
    "new-tokens": ("vocabulary:new_tokens", "List what extending added, with the base's ids."),
    "curve": ("vocabulary:curve", "Show bytes per token against vocabulary size."),
    "alias": ("models:alias", "Point an alias, such as prod, at a version."),
    "share": ("models:share", "Choose which teams may use a model."),
    "delete": ("versions:delete", "Hide a version."),
    "restore": ("versions:restore", "Bring back a deleted version, or a backup."),
    "purge": ("versions:purge", "Erase a deleted version for good."),
    "copy": ("versions:copy", "Copy a version to another server."),
}
_OPERATION = {
    "serve": ("serve:serve", "Run the HTTP service."),
    "worker": ("serve:worker", "Run training jobs apart from the HTTP service."),
    "backup": ("backup:backup", "Copy a live SQLite registry."),
    "whoami": ("keys:whoami", "Show your key's team and role."),
    "keys": ("keys:keys", "List, create and revoke API keys."),
    "usage": ("history:usage", "Show which teams use which versions."),
    "audit": ("history:audit", "Show who changed what."),
}
_SECTIONS = {"Text": _TEXT, "Making models": _MAKING, "The registry": _REGISTRY, "Running a server": _OPERATION}
COMMANDS = _TEXT | _MAKING | _REGISTRY | _OPERATION


class LazyGroup(click.Group):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        """As a program of its own. Most end within a second, and much of that is starting and ending."""
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Importing numpy would start a thread for each core.
        if sys.argv[1:2] not in (["serve"], ["worker"]):
            gc.set_threshold(100_000)  # Imports make many objects, and no garbage.
            atexit.register(gc.freeze)  # The system takes all memory back, so nothing need be collected first.
        return super().__call__(*arguments, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name][0].split(":")
        command: click.Command = getattr(importlib.import_module(f"mergebook.cli.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, summary) for name, (_, summary) in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Problem as problem:
            raise click.ClickException(inert(problem.detail, keep="\n")) from None
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(inert(f"{place}{error.strerror or error}")) from None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="mergebook")
def main() -> None:
    """Train, store and serve tokenizers.

    Client commands talk to the server at $MERGEBOOK_URL (http://127.0.0.1:8000), with the key in $MERGEBOOK_KEY.

    \b
    Examples:
      mergebook serve
      mergebook train docs corpus/ --vocab-size 32768
      echo 'Hello, world' | mergebook encode docs | mergebook decode docs
    """
