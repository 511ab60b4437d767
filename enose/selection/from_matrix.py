"""Choosing sensors from a sensitivity matrix alone."""

from pathlib import Path

from enose.io.matrix import Matrix, read_matrix
from enose.selection.fronts import entropy_front, knee
from enose.selection.requirements import Catalogue, Requirements
from enose.selection.result import Selection


def select_from_matrix(
    matrix: Matrix | str | Path,
    size: int,
    *,
    requirements: Requirements | None = None,
    algorithm: str = "auto",
    evaluations: int | None = None,
    seed: int = 0,
) -> Selection:
    """Find the entropy front of a sensitivity matrix, and recommend the member that best balances the two entropies.

    Args:
        matrix: The matrix, or its CSV file.
        size: The number of sensors to choose.
        requirements: Prices, budgets, and sensors that must or must not be in.
        algorithm: "auto", "ga-qpso", "qpso", "spso", "pso" or "exhaustive".
        evaluations: The most subsets to score.
        seed: Seeds the swarm.
    """
    matrix = matrix if isinstance(matrix, Matrix) else read_matrix(matrix)
    catalogue = Catalogue(dict.fromkeys(matrix.sensors), size, None, requirements or Requirements())
    front = entropy_front(matrix.values, size, catalogue.constraints, (), algorithm, evaluations, seed)
    members = tuple(catalogue.member(subset, matrix.values) for subset in front.subsets.tolist())
    best = knee(front.objectives)
    dead = [name for name, column in zip(matrix.sensors, matrix.values.T, strict=True) if not column.any()]
    return Selection(
        sensors=members[best].sensors,
        exact=front.exact,
        front=members,
        warnings=(
            *(f"{name} responds to no gas, so it is used only if the size cannot do without it." for name in dead),
            "A matrix cannot say how accurate an array will be. With labelled exposures, `enose select DATA` can.",
        ),
        parts=tuple(map(catalogue.chosen, front.subsets[best].tolist())),
        objective="entropy",
        algorithm=algorithm,
        evaluations=front.evaluations,
        seed=seed,
    )
