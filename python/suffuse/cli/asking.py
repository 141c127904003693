"""--ask, --ask-model and --budget: a language model as one more source of votes."""

import argparse
from typing import TYPE_CHECKING

import suffuse
from suffuse._base.wording import count
from suffuse.cli import labelled_options, options
from suffuse.cli.summary import Summary

if TYPE_CHECKING:
    from suffuse.llm import ChatModel


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the three options, which go together."""
    group = parser.add_argument_group(
        "asking a language model",
        "It needs --classes. Any key is taken from SUFFUSE_API_KEY.\n"
        "Answers are stored, so none is paid for twice.",
    )
    group.add_argument("--ask", metavar="URL", help="an OpenAI-compatible endpoint to send rows to")
    group.add_argument("--ask-model", metavar="NAME", help="the server's name for the model")
    group.add_argument(
        "--budget", type=options.integer(1), metavar="N", help="the most rows to ask about"
    )


def check_usage(args: argparse.Namespace) -> None:
    """Stop at options that do not go together."""
    is_given = [value is not None for value in (args.ask, args.ask_model, args.budget)]
    if not any(is_given):
        return
    if not all(is_given):
        args.usage_error("--ask, --ask-model and --budget go together")
    if args.classes is None:
        args.usage_error("--ask needs --classes, from which the model chooses")
    if args.data is None or labelled_options.is_array(args):
        args.usage_error("--ask needs a table as DATA, whose cells the model can read")


def chat_model(args: argparse.Namespace) -> "ChatModel | None":
    """The model of --ask, if any. Nothing is sent yet."""
    if args.ask is None:
        return None
    return suffuse.ChatModel(args.ask, args.ask_model, progress=options.running(args)["progress"])


def describe_costs(chat: "ChatModel", summary: Summary) -> None:
    """Report the calls and the tokens."""
    names = ("n_calls", "n_cached", "n_prompt_tokens", "n_completion_tokens")
    tokens = f"{chat.n_prompt_tokens:,} prompt and {chat.n_completion_tokens:,} completion tokens"
    stored = f"; {count(chat.n_cached, 'stored answer')} reused" if chat.n_cached else ""
    text = f"{chat.model} in {count(chat.n_calls, 'call')}, with {tokens}{stored}"
    summary.add("Asked", text, **{name: getattr(chat, name) for name in names})
