"""The representations of the nodes that weak labels are compared by."""

from dataclasses import replace

from scipy import sparse

from suffuse._base.arrays import centred, unit_rows
from suffuse.affinity import make_metric
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.weak.names import Floats


def texts_alone(dataset: Dataset) -> Dataset:
    """The nodes of a table by their texts only, with the graph of the longest one.

    Other data stays as it is.
    """
    encoder = dataset.encoder
    if encoder is None or len(encoder.features_by_column) == 1 or dataset.has_given_edges:
        return dataset
    lengths = {
        column: sum(len(cell or "") for cell in cells)
        for column, cells in dataset.cells.items()
        if encoder.columns[column].kind == "text"
    }
    views = [
        view
        for column in sorted(lengths, key=lengths.__getitem__, reverse=True)
        for view in dataset.others
        if view.name.partition(" of ")[2] == column
    ]
    if not views:
        return dataset
    return replace(
        dataset,
        backend=views[0].backend,
        features=views[0].view,
        coordinates=views[0].coordinates,
        metric=make_metric("cosine"),
        others=tuple(views[1:]),
    )


def dense_views(dataset: Dataset) -> list[Floats]:
    """Each representation of the nodes as centred rows of about unit length."""
    if dataset.features is None or dataset.coordinates is None:
        return []
    features = dataset.features.table
    is_dense_embedding = dataset.is_embedding and not sparse.issparse(features)
    return [
        unit_rows(centred(features)) if is_dense_embedding else dataset.coordinates.table[:],
        *(
            v.coordinates.table if sparse.issparse(v.table) else unit_rows(centred(v.table))
            for v in dataset.others
        ),
    ]
