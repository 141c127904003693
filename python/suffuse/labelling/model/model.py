"""The base class of the models that label new rows."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from numpy.typing import NDArray

from suffuse._base.annotations import is_anndata
from suffuse._base.errors import InputError
from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.encoding import ColumnUse, is_image_list, names_in_use, representation_like
from suffuse.labelling.model.components import check_same_components
from suffuse.labelling.model.file import read_model, write_model
from suffuse.labelling.model.predictor import Answers, Predictor

R = TypeVar("R", bound=Result)


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stored, ABC, Generic[R]):
    """What `label`, `label_values` or `label_tags` has learned.

    It predicts new rows as the ensemble did the fitted ones.

    Attributes
    ----------
    blend : dict
        The candidates that were chosen, the largest weight first, with weights that sum to 1.
    columns : dict
        What each column of a frame became.

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.label([[0.0], [0.1], [1.0], [1.1]], ["cat", None, "dog", None]).model
    >>> model.save("pets.suffuse")
    >>> sf.load_model("pets.suffuse").predict([[0.2], [0.9]]).labels.tolist()
    ['cat', 'dog']
    """

    predictor: Predictor | None
    blend: dict[str, float]

    @property
    def columns(self) -> dict[str, ColumnUse]:
        return {} if self.predictor is None else self.predictor.encoder.columns

    def predict(self, data: Any, *, n_jobs: int | None = None, progress: bool = False) -> R:
        """Label new rows. The answer for a row does not depend on the other rows.

        If the rows as a whole differ from the fitted ones in a way that matters, a warning names
        the columns. Then `accepted` accepts no row, and the intervals of values are unbounded.

        Parameters
        ----------
        data : array, data frame, sparse matrix, or list of texts or of paths of images
            A frame's columns are matched by name, and it may have more than were used. An `AnnData`
            must have the representation that was fitted.
        n_jobs : int, optional
            The number of threads; by default one per core.
        progress : bool
            Whether to show progress bars.
        """
        if is_anndata(data):
            data = self.features_in(data)
        answers, nodes = self.checked_predictor()(data, Runtime(n_jobs, progress))
        if answers.drift is not None:
            answers.drift.warn()
        return self.decode(answers, nodes)._named_as(data, is_image_list(data, self.columns))

    def features_in(self, adata: Any) -> Any:
        """The frame of an `AnnData` that the model reads. Users call `predict` instead."""
        used = names_in_use(self.columns)
        check_same_components(self.checked_predictor(), frame := representation_like(adata, used))
        return frame

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which holds the encoded rows that it was fitted on."""
        self.checked_predictor()
        write_model(self, os.fspath(path))

    def with_folder(self, folder: str | os.PathLike[str]) -> Self:
        """The same model, for relative paths of images that start from `folder`."""
        predictor = self.checked_predictor()
        encoder = predictor.encoder.with_folder(os.fspath(folder))
        return replace(self, predictor=replace(predictor, encoder=encoder))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({' + '.join(self.blend)})"

    @abstractmethod
    def decode(self, answers: Answers, nodes: NDArray[Any]) -> R:
        """The result for the ensemble's `answers`. Users call `predict` instead."""

    def checked_predictor(self) -> Predictor:
        """The predictor, or an error for a bare graph. Users call `predict` instead."""
        if self.predictor is None:
            raise InputError(
                "this model is of a bare graph, so it cannot predict: a new row has neither edges "
                "nor features to go by",
                "add the new nodes to the graph and label it again",
                code="model_needs_features",
            )
        return self.predictor


def load_model(path: str | os.PathLike[str]) -> Model[Any]:
    """Read a file that `Model.save` wrote. No code in the file is run.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.label([[0.0], [1.0]], [3, 7]).model.save("two.suffuse")
    >>> sf.load_model("two.suffuse").classes.tolist()
    [3, 7]
    """
    return read_model(os.fspath(path), Model)  # type: ignore[type-abstract]
