"""Solving with a positive definite K x K matrix, of which only the lower triangle is read.

LAPACK's cost per call is more than a whole round at small K, and its threads would change results.
"""

import numpy as np

from mset_gym.arrays import Floats
from mset_gym.compiled.kernels import kernel
from mset_gym.limits import MAX_DENSE_ARMS, refuse_past

_LEAST_PIVOT = 1e-30  # reached only if rounding has made the matrix singular


def blank_matrix(n_arms: int) -> Floats:
    """A K x K matrix of zeros, provided that one can be factored every round."""
    advice = "This agent factors a K x K matrix each round; 'adaptive' keeps none."
    refuse_past("n_arms", n_arms, MAX_DENSE_ARMS, advice)
    return np.zeros((n_arms, n_arms))


@kernel
def eliminate(matrix: Floats, vector: Floats) -> None:
    """Gaussian elimination from the last row up, which leaves a lower triangular system.

    What remains of the matrix is D L, where it was L^T D L and L has a unit diagonal.
    """
    for j in range(len(vector) - 1, -1, -1):
        row = matrix[np.uint64(j)]
        row[j] = max(row[j], _LEAST_PIVOT)
        inverse = 1 / row[j]
        for i in range(j):
            multiple, target = row[i] * inverse, matrix[i]
            vector[i] -= multiple * vector[j]
            for k in range(i + 1):
                target[k] -= multiple * row[k]


@kernel
def substitute(matrix: Floats, vector: Floats) -> None:
    """Turn `vector` into the solution of the system that `eliminate` left."""
    for j in range(len(vector)):
        rest, inverse = vector[j], 1 / matrix[j, j]
        for i in range(j):
            rest -= matrix[j, i] * vector[i]
        vector[j] = rest * inverse
