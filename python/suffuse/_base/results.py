"""The base class of results, which are immutable and can be converted to a data frame."""

from copy import copy
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from suffuse._base.annotations import annotate, is_anndata, rows_in
from suffuse._base.checks import check_choice
from suffuse._base.display import as_html
from suffuse._base.errors import ConvergenceWarning, InputTypeError, warn

Backend = Literal["pandas", "polars", "pyarrow"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """Values that were computed for every node. Subclasses use the same dataclass options.

    Attributes
    ----------
    nodes : ndarray of shape (n,)
        The name of each node or row, in the order of every other array.
    """

    nodes: NDArray[Any]
    # The header of `nodes` in a frame.
    _key = "node"
    # If the rows came with a pandas index, the names of its levels.
    _index_names: tuple[Any, ...] = ()
    # If the rows came as a list of files, their paths, which frames show in place of `nodes`.
    _paths: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        self.__setstate__(dict(vars(self)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickling and copying make arrays writeable again, so they pass through here too.
        vars(self).update({name: read_only(value) for name, value in state.items()})

    def __repr__(self) -> str:
        facts = ", ".join(f"{name}={value!r}" for name, value in self._summary().items())
        return f"{self._name}({facts})"

    def _repr_html_(self) -> str:
        return as_html(self._name, self._summary(), self._table(), self._shown_rows(5))

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """Return a data frame with one row per node, whose name is in the column `node`.

        If the rows came from pandas, so does the index, and the frame can be joined to them.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}
            The library whose data frame is returned.
        """
        import narwhals as nw

        check_choice("backend", backend, ("pandas", "polars", "pyarrow"))
        if find_spec(backend) is None:
            raise ModuleNotFoundError(
                f"to_frame() needs {backend}, which is not installed; "
                f'run `pip install {backend}`, or call to_frame(backend="pyarrow")',
                name=backend,
            )
        copies = {name: _frame_column(column, backend) for name, column in self._table().items()}
        frame = nw.from_dict(copies, backend=backend).to_native()
        if backend == "pandas" and self._index_names:
            index = nw.dependencies.get_pandas().Index(
                self.nodes.tolist() if len(self._index_names) > 1 else self.nodes
            )
            is_same_depth = index.nlevels == len(self._index_names)
            frame.index = index.set_names(self._index_names) if is_same_depth else index
        return frame

    def add_to(self, adata: Any, prefix: str = "") -> list[str]:
        """Add the result to an `AnnData` in place, and return the new columns' names.

        Probabilities go into `obsm`, and parameters into `uns`. Nothing is replaced: if a name is
        taken, all new names get a suffix such as _2.

        Parameters
        ----------
        adata : AnnData
            Its cells are matched by name. Those that the result lacks get missing values.
        prefix : str
            This is put before each new name.
        """
        if not is_anndata(adata):
            raise InputTypeError(
                f"adata must be an AnnData, not {type(adata).__name__}", code="bad_type"
            )
        columns = self._columns()
        reached = columns.pop("reached", True)
        for name in columns.keys() & {"label", "confidence"} if not np.all(reached) else ():
            missing: Any = None if name == "label" else np.nan
            columns[name] = np.where(reached, columns[name], missing)
        rows = rows_in(adata, self.nodes)
        return annotate(adata, rows, columns, self, self._parameters(), prefix)

    def _parameters(self) -> dict[str, Any]:
        """What `add_to` records of how the result was made."""
        return {"method": getattr(self, "method", None)}

    def _named_as(self, data: Any, are_paths: bool = False) -> Self:
        """The same result, whose frame names its rows as `data` does."""
        names, paths = index_names(data), None
        if isinstance(data, Result):
            paths = data._paths
        elif are_paths:
            paths = np.array([str(p) if isinstance(p, PathLike) else p for p in data], object)
        named = copy(self)
        named.__setstate__({"_index_names": names, "_paths": paths})
        return named

    @property
    def _name(self) -> str:
        return next(each.__name__ for each in type(self).__mro__ if each.__name__[0] != "_")

    def _table(self) -> dict[str, NDArray[Any]]:
        return {self._key: self.nodes if self._paths is None else self._paths, **self._columns()}

    def _columns(self) -> dict[str, NDArray[Any]]:
        """The columns of `to_frame`, after `node`."""
        raise NotImplementedError

    def _shown_rows(self, n: int) -> slice | NDArray[np.intp]:
        """The n rows of `to_frame` that a notebook shows."""
        return slice(n)

    def _summary(self) -> dict[str, object]:
        """The few facts that `repr` shows."""
        return {"n_nodes": len(self.nodes)}


def index_names(data: Any) -> tuple[Any, ...]:
    """The names of the levels of the pandas index that `data` has, or was made from, if any."""
    data = data.obs if is_anndata(data) else data
    return tuple(data.index.names) if hasattr(data, "iloc") else getattr(data, "_index_names", ())


def warn_unless_converged(method: str, converged: bool, n_iter: int, tol: float) -> None:
    """Tell the user that a result is the last iterate, not the solution."""
    if not converged:
        warn(
            f"{method} did not converge to tol={tol:g} in {n_iter} iterations",
            "raise max_iter or tol",
            code="not_converged",
            category=ConvergenceWarning,
        )


def read_only(value: Any) -> Any:
    """Return a read-only view of an array, or of each array in a tuple."""
    if type(value) is tuple:
        return tuple(map(read_only, value))
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def _frame_column(column: NDArray[Any], backend: Backend) -> Any:
    if column.dtype != object or backend == "pandas":
        return column.copy()
    # Polars and Arrow find a column's type from a list, and allow it only one.
    cells = column.tolist()
    if len(set(map(type, cells)) - {type(None)}) > 1:
        return [None if cell is None else str(cell) for cell in cells]
    return cells
