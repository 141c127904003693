"""A random forest. Its splits also tell the weighted candidates which columns matter."""

from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._by_column import ByColumn, Scaled
from suffuse.labelling.candidates._columns import examples_of
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import Trees, chances_of, grow_forest, suits_trees
from suffuse.labelling.data.backend import Matrix

_TREES = 64


class Forest(ByColumn):
    def fit_means(self, problem: Problem) -> Scorer:
        return Scaled(problem.shared(examples_of).scale, problem.shared(plain_forest)[0])


def propose(problem: Problem) -> list[Forest]:
    return [Forest.named("forest", problem)] if suits_trees(problem) else []


def plain_forest(problem: Problem) -> tuple[Trees, Matrix]:
    """A split tries a third of the columns, so that a few that decide are found among many."""
    examples = problem.shared(examples_of)
    chances = chances_of(examples)
    n_tries = max(min(chances.sum() / 3, 3 * chances.sum() ** 0.5), 2)
    return grow_forest(problem, examples.rows, chances, _TREES, n_tries, extra=False)
