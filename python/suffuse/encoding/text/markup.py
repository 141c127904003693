"""Reduces HTML to the text that a reader sees."""

import html
import re
from collections import Counter
from collections.abc import Collection

# This only decides whether to parse. A lone tag, as in a question about <div>, is text.
_MARKUP = re.compile(r"<(/[a-z][\w:]*\s*|(br|hr|img|!doctype)\b[^<>]{0,2000})>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,8};")
_HIDDEN = "head, title, script, style, template, noscript, svg, nav, [hidden]"
_BLOCKS = (
    "address, article, aside, blockquote, br, button, center, dd, div, dt, footer, h1, h2, h3, h4, "
    "h5, h6, header, hr, li, main, option, p, pre, section, table, td, th, tr"
)
_SEPARATOR = "\u2029"
# A paragraph belongs to a template if it has this many characters, and this many pages have it.
_MIN_LENGTH, _MIN_PAGES, _MIN_SHARE = 20, 5, 0.02
_SAMPLE_SIZE = 2000


def plain_texts(texts: list[str], boilerplate: Collection[str] = ()) -> list[str]:
    """The texts without markup. The paragraphs `boilerplate` are dropped if others are left."""
    repeated = frozenset(boilerplate)

    def plain(text: str) -> str:
        if not _has_markup(text):
            # Without its semicolon, the "&copy=1" of a web address is no entity.
            return _ENTITY.sub(lambda found: html.unescape(found[0]), text) if "&" in text else text
        paragraphs = _paragraphs(text)
        return " ".join([each for each in paragraphs if each not in repeated] or paragraphs)

    return list(map(plain, texts))


def find_boilerplate(texts: list[str]) -> list[str]:
    """The paragraphs that templates add to many of the texts, such as a footer."""
    sample = texts[:: len(texts) // _SAMPLE_SIZE + 1]
    pages = [set(_paragraphs(text)) for text in sample if _has_markup(text)]
    counts = Counter(each for page in pages for each in page if len(each) >= _MIN_LENGTH)
    repeated = {each for each, n in counts.items() if n >= max(_MIN_PAGES, _MIN_SHARE * len(pages))}
    # If many pages have nothing else, the messages themselves repeat.
    has_own_text = [any(len(each) >= _MIN_LENGTH for each in page - repeated) for page in pages]
    return sorted(repeated) if 2 * sum(has_own_text) > len(pages) else []


def _has_markup(text: str) -> bool:
    return "<" in text and _MARKUP.search(text) is not None


def _paragraphs(text: str) -> list[str]:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(text)
    for node in page.css(_HIDDEN)[::-1]:
        node.decompose()
    for node in page.css(_BLOCKS):
        node.insert_before(_SEPARATOR)
        node.insert_after(_SEPARATOR)
    parts = (page.body.text() if page.body else "").split(_SEPARATOR)
    return [" ".join(words) for part in parts if (words := part.split())]
