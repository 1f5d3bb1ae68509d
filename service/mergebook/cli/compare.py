"""`mergebook compare`: choose between models, and between sizes, on text that they were not trained on."""

from pathlib import Path
from typing import Any

import click

import mergebook
from mergebook.answers.comparison import Comparison
from mergebook.cli.connection import ClientCommand, connect, server_url
from mergebook.cli.options import reading_options
from mergebook.cli.terminal import print_json, print_table, say, wants_json
from mergebook.files import expand_paths, total_size
from mergebook.training.corpus.naming import compression_of, format_of

# Up to this much work, sending the text is quicker than fetching the models and starting their kernels.
_MAX_SENT_BYTES = 8 << 20
_CURVE_ROWS = 8


class _ManyAfterOn(ClientCommand):
    """Lets `--on` take all the names that follow it, as a shell's wildcard gives them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            follows_file = spelled[-2:-1] == ["--on"] and not word.startswith("-")
            spelled += ["--on", word] if follows_file else [word]
        return super().parse_args(ctx, spelled)


@click.command(cls=_ManyAfterOn)
@click.argument("models", nargs=-1, required=True)
@click.option("--on", "files", multiple=True, required=True, metavar="FILES...", help="Files, folders or globs.")
@reading_options
def compare(models: tuple[str, ...], files: tuple[str, ...], **reading: Any) -> None:
    """Show what each file or folder costs with each of MODELS, and what it would cost at smaller sizes.

    A model may also be a tokenizer's file or folder. Use text that the models were not trained on.

    \b
    Examples:
      mergebook compare docs@1 docs@2 --on held-out/en/ held-out/ko/
      mergebook compare docs ./tokenizer.json --on sample.jsonl --json
    """
    paths = expand_paths(files)
    size = total_size(paths)
    is_small = size is not None and size * len(models) <= _MAX_SENT_BYTES and not any(map(_may_expand, paths))
    if is_small and not any(Path(model).exists() for model in models):
        answer = connect().compare(models, on=files, curve=True, **reading)
    else:
        answer = mergebook.compare(models, on=files, url=server_url(), **reading)
    if wants_json():
        print_json(answer)
    else:
        _print_costs(answer)
        _print_curves(answer)


def _may_expand(path: Path) -> bool:
    return bool(compression_of(path.name)) or format_of(path.name) == "parquet"


def _print_costs(answer: Comparison) -> None:
    labels = list(answer.models[0].samples)
    costs = [(label, model, model.samples[label]) for label in labels for model in answer.models]
    if len(labels) > 1:
        costs += [("(all)", model, model.total) for model in answer.models]
    rows = [
        [label, model.model_id, cost.tokens, f"{cost.bytes_per_token:.3f}", f"{cost.vocabulary_used:.1%}"]
        for label, model, cost in costs
    ]
    header = ["TEXT", "MODEL", "TOKENS", "BYTES PER TOKEN", "VOCABULARY USED"]
    if any(cost.unknown for _, _, cost in costs):
        header.append("UNKNOWN")
        rows = [[*row, cost.unknown] for row, (_, _, cost) in zip(rows, costs, strict=True)]
    print_table(header, rows)


def _print_curves(answer: Comparison) -> None:
    """For each model, the sizes nearest to a half of its own, a quarter and so on. --json has many more."""
    rows = []
    for model in answer.models:
        if len(model.curve) > 1:
            halves = (model.vocab_size >> halvings for halvings in reversed(range(_CURVE_ROWS)))
            nearest = (min(model.curve, key=lambda point: abs(point.vocab_size - half)) for half in halves)
            points = {point.vocab_size: point.bytes_per_token for point in nearest}
            rows += [[model.model_id, size, f"{ratio:.3f}"] for size, ratio in points.items()]
    if rows:
        say("")
        print_table(["MODEL", "SHRUNK TO", "BYTES PER TOKEN"], rows)
