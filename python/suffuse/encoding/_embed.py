"""The embeddings of texts or images, for use outside Suffuse."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputTypeError
from suffuse._base.runtime import Runtime
from suffuse.encoding._frames import as_strings
from suffuse.encoding._inference import fit_list
from suffuse.encoding._settings import Settings, nothing_to_embed_error
from suffuse.encoding.columns.base import Column, LeftOut
from suffuse.encoding.columns.content import UniqueCells
from suffuse.encoding.columns.images import ImageEncoder
from suffuse.encoding.pretrained.embedder import Modality, make_embedder

_ARGUMENT = "texts_or_paths"


def embed(
    texts_or_paths: Any,
    model: str | Path | Callable[[list[str]], Any],
    *,
    n_jobs: int | None = None,
    progress: bool = False,
) -> NDArray[np.float32]:
    """Return the vectors that `label` uses for these texts or images with ``embed=model``.

    Both functions share one cache, so neither runs the model on what the other has embedded.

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
    column = Column("", cells, Settings(embed=embedder, runtime=runtime))
    if not column.filled.any():
        modality: Modality = "texts" if embedder.supports("texts") else "images"
        return np.zeros((len(cells), embedder.embed(modality, [], runtime).shape[1]), np.float32)
    if ImageEncoder.matches_list(column):
        (fitted,) = fit_list(cells, _ARGUMENT, column.settings).values()
        assert not isinstance(fitted, LeftOut)
        return fitted[1].representations["embedding"].values
    if not embedder.supports("texts"):
        raise nothing_to_embed_error(_ARGUMENT)
    texts, positions = UniqueCells.of(column)
    vectors = embedder.embed("texts", texts, runtime)
    return np.vstack([vectors, np.zeros_like(vectors[:1])])[positions]
