"""Find the communities of labels in five public data sets.

    python examples/label_communities.py FOLDER [SET ...] [--rounds N] [--pictures FOLDER]

FOLDER holds a folder for each set, with its ARFF files and its XML file in the Mulan layout.
"""

import argparse
from pathlib import Path

import suffuse as sf
from suffuse.io.multilabel import read_multilabel_arff

N_COMMUNITIES = {"image": 3, "scene": 2, "yeast": 3, "enron": 4, "bibtex": 8}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help=f"some of {', '.join(N_COMMUNITIES)}")
    parser.add_argument("--rounds", type=int, help="rounds of boosting; fewer are faster")
    parser.add_argument("--pictures", type=Path, help="the folder in which to save plots")
    args = parser.parse_args()
    for name in args.sets or N_COMMUNITIES:
        files = sorted((args.folder / name).glob("*.arff*"))
        if name not in N_COMMUNITIES or not files:
            parser.error(f"{args.folder / name} is not one of the five sets")
        data = read_multilabel_arff(*files, labels=args.folder / name / f"{name}.xml")
        result = sf.label_communities(
            data.X,
            data.Y,
            N_COMMUNITIES[name],
            data.label_names,
            train_size=1500,
            n_rounds=args.rounds,
            progress=True,
        )
        print(f"{name}: {result.n_splits} splits, stability {result.stability:.2f}")
        show(result)
        if name == "scene":
            print("scene, signed:")
            show(result.with_k(2, relation="signed"))
        if args.pictures:
            args.pictures.mkdir(parents=True, exist_ok=True)
            sf.plot.save(sf.plot.relation_heatmap(result), args.pictures / f"{name}-heatmap.png")
            sf.plot.save(sf.plot.community_network(result), args.pictures / f"{name}-network.png")


def show(result: sf.LabelCommunities) -> None:
    for members, repelled in zip(result.communities, result.repelled, strict=True):
        repels = f"; repels {', '.join(repelled)}" if repelled else ""
        print(f"  ({len(members)}) {', '.join(members)}{repels}", flush=True)


if __name__ == "__main__":
    main()
