"""Models of a directed graph's degrees, which show roles such as "many edges in, and one out"."""

from dataclasses import dataclass, replace

from suffuse.labelling.candidates import forest, logistic
from suffuse.labelling.candidates._base import Candidate, Fitted, Screening, log_similarity
from suffuse.labelling.candidates._columns import ColumnCandidate
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class OnDegrees(Candidate):
    """A candidate that reads the degrees in place of any features."""

    model: Candidate
    score_scale = ColumnCandidate.score_scale

    def fit(self, problem: Problem) -> Fitted:
        return self.model.fit(problem.cached(_on_degrees))

    def log_influence(self, problem: Problem, node: int) -> Matrix:
        assert problem.dataset.degrees is not None
        return log_similarity(problem.dataset.degrees, problem.seeds.nodes, node)

    def screening(self, problem: Problem) -> Screening:
        return Screening("forest on degrees", 0.5)


def propose(problem: Problem) -> list[OnDegrees]:
    if problem.dataset.degrees is None:
        return []
    own = _on_degrees(problem)
    models = [*forest.propose(own), *logistic.propose(own)]
    return [OnDegrees.named(f"{model.name} on degrees", problem, model) for model in models]


def _on_degrees(problem: Problem) -> Problem:
    dataset = problem.dataset
    of_degrees = Dataset(dataset.backend, dataset.node_of_row, dataset.degrees)
    return replace(problem, dataset=of_degrees, parent=None)
