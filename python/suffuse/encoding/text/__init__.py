"""From free text to TF-IDF rows."""

from suffuse.encoding.text.markup import find_boilerplate, plain_texts
from suffuse.encoding.text.regex_vocabulary import RegexVocabulary
from suffuse.encoding.text.vocabulary import Vocabulary, split_words

__all__ = ["RegexVocabulary", "Vocabulary", "find_boilerplate", "plain_texts", "split_words"]
