"""One party's neural network classifies another's points, and neither sees what the other has.

    mpiexec -n 1 python private_inference.py ROSTER IDENTITY      # at each of three parties

The first party trains the model, the second has the points, and the third only helps. The second
learns a label for each point. The sizes of the layers and the number of points are public.
"""

import sys
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import empich

MODEL_OWNER, DATA_OWNER = 0, 1
HIDDEN = 16


def make_points(seed: int, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Points in a square, and whether each lies in the circle that covers half of it."""
    points = np.random.default_rng(seed).uniform(-1, 1, (count, 2))
    return points, (points**2).sum(axis=1) < 2 / np.pi


def train() -> list[Any]:
    """A random hidden layer, and an output layer fitted by ridge regression."""
    points, labels = make_points(1, 2000)
    random = np.random.default_rng(2)
    weights, biases = random.normal(size=(2, HIDDEN)), random.normal(size=HIDDEN) / 2
    hidden = np.c_[np.maximum(points @ weights + biases, 0), np.ones(len(points))]
    output = np.linalg.solve(hidden.T @ hidden + np.eye(HIDDEN + 1), hidden.T @ (2.0 * labels - 1))
    return [weights, biases, output[:-1], output[-1]]


def main(roster: str, identity: str) -> None:
    with empich.Federation(MPI.COMM_WORLD, roster, identity) as federation:
        model = train() if federation.party == MODEL_OWNER else [None] * 4
        points, truth = make_points(3, 1000) if federation.party == DATA_OWNER else (None, None)

        weights, biases, output, offset = (
            empich.share(federation, part, MODEL_OWNER) for part in model
        )
        x = empich.share(federation, points, DATA_OWNER)
        scores = empich.maximum(x @ weights + biases, 0) @ output + offset
        labels = (scores > 0).reveal(DATA_OWNER)

        if labels is not None and MPI.COMM_WORLD.Get_rank() == 0:
            print(f"{labels.sum()} of {len(labels)} inside; {(labels == truth).sum()} labels right")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(f"Usage: {sys.argv[0]} ROSTER IDENTITY")
    main(*sys.argv[1:])
