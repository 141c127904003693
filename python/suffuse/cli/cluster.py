"""`suffuse cluster`: group the rows of a table or an array, optionally with constraints."""

import argparse
from typing import TYPE_CHECKING, Any

import suffuse
from suffuse._base.errors import InputError
from suffuse._base.wording import count, listing
from suffuse.cli import labelled_options, options, pictures
from suffuse.cli.summary import Summary

if TYPE_CHECKING:
    import numpy as np

    from suffuse.cli.labelled_inputs import Labelled

_EXAMPLES = """examples:
  suffuse cluster plants.csv -o groups.csv
  suffuse cluster plants.csv -k 3 -o groups.csv
  suffuse cluster plants.csv --method sap-md --constraints pairs.csv
  suffuse cluster images.npy --method leiden -o groups.parquet"""

_AFFINITY_PROPAGATION = ("ap", "sap-md")
_MAX_DESCRIBED = 30
_CONSTRAINT_OPTIONS = ("constraints", "target", "labels")
_METHODS_BY_OPTION = {
    **dict.fromkeys((*_CONSTRAINT_OPTIONS, "preference", "damping"), _AFFINITY_PROPAGATION),
    **dict.fromkeys(("metric", "exact"), ("auto", "spectral", "leiden")),
    "objective": ("spectral",),
    "resolution": ("leiden",),
}


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "cluster",
        summary="group the rows, with no labels or with pairwise constraints",
        description="Group the rows. Writes the input's columns, then `cluster`.",
        examples=_EXAMPLES,
    )
    parser.add_argument("data", metavar="DATA", help=labelled_options.DATA_HELP)
    parser.add_argument(
        "--method",
        choices=("auto", "spectral", *_AFFINITY_PROPAGATION, "leiden"),
        help="auto cuts the neighbour graph at its gaps, ap is affinity propagation, "
        "and sap-md is ap with manifold distances (default: auto)",
    )
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument(
        "-k",
        "--clusters",
        type=options.integer(1),
        metavar="K",
        help="the number of clusters (default: the method finds it)",
    )
    amount.add_argument(
        "--preference",
        type=options.number(lambda _: True, "that is finite"),
        metavar="X",
        help="ap, sap-md: higher gives more clusters",
    )
    amount.add_argument(
        "--resolution",
        type=options.non_negative,
        metavar="X",
        help="leiden: higher gives more clusters (default: 1)",
    )
    parser.add_argument("--features", metavar="KEY", help=labelled_options.FEATURES_HELP)
    _add_tuning(parser)
    _add_constraints(parser)
    pictures.add_plot(parser, "the clusters")
    options.add_output(parser)
    options.add_running(parser)
    options.add_features(parser)
    options.add_text_format(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    args.method = args.method or ("spectral" if args.objective else "auto")
    _check_usage(args)

    import numpy as np
    import pyarrow as pa

    from suffuse.cli.labelled_inputs import load_rows
    from suffuse.cli.single_cell import check_output_of_rows, write_rows
    from suffuse.io import with_columns

    check_output_of_rows(args)
    pictures.check(args)
    given = load_rows(args, {}, summary)
    if given.unit == "node" and (args.method != "auto" or args.plot):
        args.usage_error("--method and --plot need a representation; give --features a key of obsm")
    _check_sizes(len(given.filled), args)
    method = {"auto": _auto, "spectral": _spectral, "leiden": _leiden}.get(
        args.method, _affinity_propagation
    )
    labels = np.full(given.table.num_rows, -1)
    found = method(given, args, summary)
    labels[given.filled] = getattr(found, "labels_", found)
    sizes = [f"{size:,}" for size in np.bincount(labels[labels >= 0])]
    summary.add("Found", f"{count(len(sizes), 'cluster')}; rows in each: {listing(sizes)}")
    summary.record(method=args.method, n_clusters=len(sizes))
    if n_blank := len(labels) - len(given.filled):
        summary.add("Empty", f"{count(n_blank, 'row')} without features, left in no cluster")
    table = with_columns(given.table, {"cluster": pa.array(labels, mask=labels < 0)})
    params = {"method": args.method, "features": given.representation, "seed": args.seed}
    added = write_rows(table, given.cells, None, params, args.output) or table.column_names
    if args.plot:
        pictures.save(pictures.clusters(found, given, args), args.plot, summary)
    summary.finish(added[-1], args.output)


def _add_tuning(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--n-neighbors",
        type=options.integer(1),
        metavar="N",
        help="neighbours of each row (default: 10; for auto, 15; for ap and sap-md, all rows)",
    )
    labelled_options.add_search(parser)
    parser.add_argument(
        "--objective", choices=("ncut", "ratiocut"), help="spectral: the cut (default: ncut)"
    )
    parser.add_argument(
        "--damping",
        type=options.number(lambda value: 0.5 <= value < 1, "from 0.5 to below 1"),
        metavar="X",
        help="ap, sap-md: the share of its old value that a message keeps",
    )


def _add_constraints(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("constraints", "For ap and sap-md.")
    group.add_argument(
        "--constraints",
        metavar="FILE",
        help="three columns: two row numbers (from 0), then must or cannot",
    )
    labelled_options.add_labels(group)
    parser.set_defaults(groups=None)


def _check_usage(args: argparse.Namespace) -> None:
    for name, methods in _METHODS_BY_OPTION.items():
        value = getattr(args, name)
        if value is not None and value is not False and args.method not in methods:
            reason = (
                "cannot use constraints" if name in _CONSTRAINT_OPTIONS else "has no such option"
            )
            advice = "; to leave a column out, use --exclude" if name == "target" else ""
            args.usage_error(
                f"{options.flag(name)} is for --method {' or '.join(methods)}, "
                f"and {args.method} {reason}{advice}"
            )
    if args.features is not None and not labelled_options.is_h5ad(args.data):
        args.usage_error("--features names a part of an .h5ad file")
    names_no_column = args.target and not args.labels
    if labelled_options.is_array(args) and (names_no_column or args.columns or args.exclude):
        args.usage_error("a .npz or .npy file has no named columns to choose from")


def _check_sizes(n_rows: int, args: argparse.Namespace) -> None:
    size = f"the data has {count(n_rows, 'row')} with features"
    if n_rows < 2:
        raise InputError(f"{size}", "clustering needs at least 2", code="too_few_rows")
    for name, limit in (("clusters", n_rows), ("n_neighbors", n_rows - 1)):
        if (value := getattr(args, name) or 0) > limit:
            raise InputError(f"{options.flag(name)} is {value}, but {size}", code="too_few_rows")


def _auto(given: "Labelled", args: argparse.Namespace, summary: Summary) -> Any:
    from suffuse.cluster import Search, cluster_encoded

    neighbors = labelled_options.search_method(args)
    search = Search(
        args.clusters, k=args.n_neighbors, neighbors=neighbors, seed=args.seed, n_jobs=args.jobs
    )
    if given.unit == "node":
        result = suffuse.find_clusters(
            given.data, args.clusters, k=args.n_neighbors, seed=args.seed, n_jobs=args.jobs
        )
    else:
        result = cluster_encoded(given.data.encoder, given.data.rows, given.table, search)
    summary.add("Method", "auto, by cuts of the neighbour graph")
    summary.record(has_clusters=result.has_clusters, typical=result.typical, traits=result.traits)
    if result.has_clusters:
        for cluster in sorted((-result.sizes).argsort(kind="stable")[:_MAX_DESCRIBED]):
            summary.add("Cluster", f"{cluster}: {result.describe(cluster)}")
    elif args.clusters is None:
        summary.add("Result", "the data has no clusters; -k splits it all the same")
    return result.labels[given.filled]


def _spectral(given: "Labelled", args: argparse.Namespace, summary: Summary) -> Any:
    model = suffuse.SpectralClustering(
        args.clusters or "auto",
        objective=args.objective or "ncut",
        n_neighbors=args.n_neighbors,
        metric=given.data.encoder.distance,
        neighbors=labelled_options.search_method(args),
        random_state=args.seed,
        n_jobs=args.jobs,
    ).fit(given.matrix)
    how = "" if args.clusters else "; the number of clusters from the data (-k)"
    summary.add("Method", f"spectral, {model.objective}{how}")
    return model


def _leiden(given: "Labelled", args: argparse.Namespace, summary: Summary) -> Any:
    running, search = options.running(args), labelled_options.search_method(args)
    graph = suffuse.knn_graph(
        given.matrix, args.n_neighbors, metric=given.data.encoder.distance, method=search, **running
    )
    resolution = 1.0 if args.resolution is None else args.resolution
    result = suffuse.leiden(graph, resolution, n_communities=args.clusters, **running)
    summary.add("Method", f"leiden on the neighbour graph, modularity {result.modularity:.4f}")
    return result.labels


def _affinity_propagation(given: "Labelled", args: argparse.Namespace, summary: Summary) -> Any:
    must, cannot = _load_constraints(given, args, summary)
    model = suffuse.AffinityPropagation(
        args.clusters,
        "manifold" if args.method == "sap-md" else "euclidean",
        n_neighbors=args.n_neighbors,
        preference=args.preference,
        damping=args.damping,
        random_state=args.seed,
        n_jobs=args.jobs,
    ).fit(given.matrix, must_link=must, cannot_link=cannot)
    ending = "converged" if model.converged_ else "not converged"
    summary.add("Method", f"{args.method}, {ending} after {count(model.n_iter_, 'round')}")
    exemplars = given.filled[model.cluster_centers_indices_]
    summary.add("Exemplars", f"rows {listing(map(str, exemplars))}")
    summary.record(exemplars=exemplars, n_iter=model.n_iter_, converged=model.converged_)
    if len(must) or len(cannot):
        broken = [str(tuple(pair)) for pair in given.filled[model.broken_constraints_].tolist()]
        summary.add("Broken", listing(broken) if broken else "no constraint")
    return model


def _load_constraints(
    given: "Labelled", args: argparse.Namespace, summary: Summary
) -> tuple["np.ndarray", "np.ndarray"]:
    """The pairs of --constraints and of the partial labels, as rows of `given.matrix`."""
    import numpy as np

    from suffuse.cli.inputs import describe_labels, load_side_table
    from suffuse.cluster import read_constraints
    from suffuse.io import row_pairs

    n_rows, must, cannot, y = given.table.num_rows, None, None, None
    if args.constraints is not None:
        pairs = load_side_table(args.constraints, args, summary)
        given.check_row_numbers()
        must, cannot = row_pairs(pairs, n_rows)
        kinds = f"{count(len(must), 'must-link')} and {count(len(cannot), 'cannot-link')}"
        summary.add("Read", f"{kinds} of {pairs.name}")
    if args.target is not None or args.labels is not None:
        describe_labels(given.labels, summary)
        y = dict(zip(given.filled.tolist(), given.y[given.filled].tolist(), strict=True))
        y = {row: code for row, code in y.items() if code >= 0} or None
    # The closure uses the input's row numbers, so that an error names the rows as the user does.
    links = read_constraints(n_rows, must, cannot, y, -1)
    for row in np.setdiff1d(links.rows, given.filled)[:1]:
        raise InputError(
            f"{args.constraints} names row {row}, which has no features",
            code="bad_constraints",
            row=int(row),
        )
    links = links.among(given.filled)
    return links.must, links.cannot
