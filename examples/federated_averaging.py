"""Hospitals train one model by federated averaging, and none sees another's records or updates.

    mpiexec -n 2 python federated_averaging.py ROSTER IDENTITY      # at each of three parties

In each round, every rank takes a gradient step on its own records, and the private allreduce
averages the models by their numbers of records. That is one step on the pooled records. These are
made up from a seed, so the program can also train on them pooled, and compare.
"""

import sys

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import empich

Array = NDArray[np.float64]

FEATURES, ROUNDS, RATE = 20, 200, 0.5
BOUND = 100  # public: no weight is larger


def records_of(hospital: int) -> tuple[Array, Array]:
    """Measurements and diagnoses. Hospitals differ in size and in the patients they see."""
    truth = np.random.default_rng(0).normal(size=FEATURES)
    random = np.random.default_rng(1 + hospital)
    patients = 300 * (1 + hospital)
    measured = random.normal(random.normal(0, 0.5, FEATURES), 1, (patients, FEATURES))
    is_ill = measured @ truth + random.logistic(size=patients) > 0
    return np.c_[measured, np.ones(patients)], is_ill.astype(np.float64)


def step(weights: Array, measured: Array, is_ill: Array) -> Array:
    """Of logistic regression."""
    predicted = 1 / (1 + np.exp(-measured @ weights))
    gradient: Array = measured.T @ (predicted - is_ill) / len(is_ill)
    return weights - RATE * gradient


def train_together(federation: empich.Federation) -> Array:
    comm = federation.comm
    measured, is_ill = (part[comm.rank :: comm.size] for part in records_of(federation.party))
    share = len(is_ill) / federation.allreduce(len(is_ill))
    weights = np.zeros(FEATURES + 1)
    for _ in range(ROUNDS):
        federation.allreduce(share * step(weights, measured, is_ill), out=weights)
    return weights


def main(roster: str, identity: str) -> int:
    with empich.Federation(MPI.COMM_WORLD, roster, identity, bound=BOUND) as federation:
        weights = train_together(federation)

    everyone = [records_of(party) for party in range(federation.parties)]
    measured, is_ill = (np.concatenate(parts) for parts in zip(*everyone, strict=True))
    pooled = np.zeros(FEATURES + 1)
    for _ in range(ROUNDS):
        pooled = step(pooled, measured, is_ill)
    difference = np.abs(weights - pooled).max()
    if federation.comm.rank == 0:
        sys.stdout.write(  # in one piece, since parties may share a terminal
            f"{federation.names[federation.party]}: {len(everyone[federation.party][1])} of "
            f"{len(is_ill)} records; accuracy {np.mean((measured @ weights > 0) == is_ill):.1%}; "
            f"the weights differ from pooled training by {difference:.0e}\n"
        )
    return int(difference > 1e-9)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
