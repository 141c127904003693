"""The embeddings of texts or images, for use outside Suffuse."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.runtime import Runtime
from suffuse.encoding._frames import as_strings
from suffuse.encoding._settings import Settings, nothing_to_embed_error
from suffuse.encoding.columns.base import Column, LeftOut
from suffuse.encoding.columns.content import UniqueCells
from suffuse.encoding.columns.images import ImageEncoder
from suffuse.encoding.columns.texts import checked_texts
from suffuse.encoding.pretrained.embedder import Modality, make_embedder
from suffuse.encoding.text import find_boilerplate, plain_texts

_ARGUMENT = "texts_or_paths"


def embed(
    texts_or_paths: Any,
    model: str | Path | Callable[[list[str]], Any],
    *,
    n_jobs: int | None = None,
    progress: bool = False,
) -> NDArray[np.float32]:
    """Return the vectors that `label` uses for these texts or images with ``embed=model``.

    Both functions share one cache, so neither runs the model on what the other has embedded. As
    in `label`, HTML is reduced to its text, without the paragraphs that many of the pages share.

    Parameters
    ----------
    texts_or_paths : list, array or series of str
        Texts, or the paths of images.
    model : str, path or function
        A pretrained model's name on the Hugging Face Hub or its folder, such as
        "Xenova/all-MiniLM-L6-v2". Or your own function from a list to a matrix.
    n_jobs : int, optional
        The number of threads; by default one for each core.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    ndarray of shape (n, width)
        A float32 row of unit norm for each item, so that a dot product is a cosine. An empty or
        missing text and an unreadable image get a row of zeros.

    Examples
    --------
    >>> import suffuse as sf
    >>> def count_letters(texts):
    ...     return [[text.count("a"), text.count("b")] for text in texts]
    >>> sf.embed(["aa", None, "b"], count_letters).tolist()
    [[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]]
    """
    runtime = Runtime(n_jobs, progress)
    if (cells := as_strings(texts_or_paths, expected=True)) is None:
        raise InputTypeError(
            f"{_ARGUMENT} must be a list of texts or paths, not {texts_or_paths!r:.60}",
            code="bad_type",
            argument=_ARGUMENT,
        )
    if (embedder := make_embedder(model)) is None:
        raise InputTypeError("model is None", "name a model", code="bad_type", argument="model")
    column = Column(_ARGUMENT, cells, Settings(runtime=runtime))
    is_empty = not column.filled.any()
    has_images = not embedder.supports("texts") if is_empty else ImageEncoder.matches_list(column)
    modality: Modality = "images" if has_images else "texts"
    if not embedder.supports(modality):
        raise nothing_to_embed_error(_ARGUMENT)
    items, positions = _images(column) if has_images and not is_empty else _texts(column)
    vectors = embedder.embed(modality, items, runtime)
    return np.vstack([vectors, np.zeros((1, vectors.shape[1]), np.float32)])[positions]


def _texts(column: Column) -> UniqueCells:
    texts, positions = checked_texts(column)
    return UniqueCells(plain_texts(texts, find_boilerplate(texts)), positions)


def _images(column: Column) -> UniqueCells:
    if isinstance(fitted := ImageEncoder.fit_content(column), LeftOut):
        raise InputError(
            f"{_ARGUMENT} lists files, but has {fitted.reason}",
            code="no_features",
            argument=_ARGUMENT,
        )
    encoder, encoded = fitted
    assert isinstance(encoder, ImageEncoder)
    cells, positions = UniqueCells.of(column).restrict_to(~encoded.empty)
    return UniqueCells(encoder.embedder_inputs(cells, column), positions)
