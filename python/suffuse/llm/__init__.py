"""A language model behind an OpenAI-compatible endpoint, as a source of labels."""

from suffuse.llm._chat_model import ChatModel

__all__ = ["ChatModel"]
