"""`suffuse predict`: label new rows with a saved model."""

import argparse

from suffuse.cli import labelled_options, options
from suffuse.cli.summary import Summary

_EXAMPLES = """examples:
  suffuse label plants.csv --target species --save-model plants.suffuse -o labelled.csv
  suffuse predict plants.suffuse tomorrow.csv --precision 0.95 -o predicted.csv"""


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "predict",
        summary="label new rows with a saved model",
        description="Label new rows with a saved model. The file may be of any length.\n"
        "Writes the input's columns, then those that `label` would add.",
        examples=_EXAMPLES,
    )
    parser.add_argument("model", metavar="MODEL", help="from `label --save-model` or `Model.save`")
    parser.add_argument("data", metavar="DATA", help=labelled_options.DATA_HELP)
    labelled_options.add_confidence(parser)
    options.add_output(parser)
    options.add_jobs(parser)
    options.add_text_format(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    from suffuse.cli.streaming import predict_file

    predict_file(args, summary)
