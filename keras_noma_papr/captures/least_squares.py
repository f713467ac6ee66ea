"""The coefficients of a generalised memory polynomial, by regularised least squares."""

import itertools

import numpy as np

from keras_noma_papr.evaluation.alignment import EDGE

ROWS_PER_BLOCK = 4096

# Rows of (signal delay, envelope delay, envelope power), for a signal oversampled 3 to 8 times.
STATIC = [(0, 0, k) for k in range(7)]
MEMORY = [(d, d, 0) for d in range(-24, 41)] + [(d, d, k) for d in range(-2, 5) for k in range(7)]
CROSS = list(itertools.product(range(-1, 3), range(-3, 5), range(1, 4)))
TERMS = {
    "generalized": np.unique(STATIC + MEMORY + CROSS, axis=0),
    "memory_polynomial": np.unique(STATIC + MEMORY, axis=0),
    "table": np.array(STATIC),
}

# A recording says nothing of frequencies that it does not excite. Left free, the model would
# filter its own distortion there, and training would exploit that. So every term with memory is
# pulled towards 0, at least by the first of these, which leaves the memoryless curve in charge.
RIDGES = 10.0 ** np.arange(-5, 1)
STATIC_RIDGE = 1e-12

# Keeps terms from cancelling each other with large coefficients, which fixed point cannot hold.
SELECTION_RIDGE = 1e-8


def solve(x: np.ndarray, y: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Fits aligned samples with `abs(x) <= 1`. The last quarter of them chooses the ridge."""
    split = 3 * len(x) // 4
    early, late = (_gram(x, y, terms, *span) for span in [(EDGE, split), (split, len(x) - EDGE)])

    def fitted(gram: np.ndarray, ridge: float) -> np.ndarray:
        scale = np.sqrt(gram.diagonal().real[:-1])
        pull = np.diag(np.where(terms[:, :2].any(axis=1), ridge, STATIC_RIDGE))
        matrix = gram[:-1, :-1] / np.outer(scale, scale) + pull
        return np.linalg.solve(matrix, gram[:-1, -1] / scale) / scale

    def late_error(ridge: float) -> float:
        weights = np.r_[fitted(early, ridge), -1]
        return float(np.vdot(weights, late @ weights).real)

    return fitted(early + late, min(RIDGES, key=late_error))


def select(
    x: np.ndarray, y: np.ndarray, terms: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` terms that explain most, by orthogonal least squares, and their coefficients.

    The first term is always among them.
    """
    gram = _gram(x, y, terms, EDGE, len(x) - EDGE)
    scale = np.sqrt(gram.diagonal().real)
    ridges = np.where(terms[:, :2].any(axis=1), RIDGES[0], SELECTION_RIDGE)
    gram = gram / np.outer(scale, scale) + np.diag(np.r_[ridges, 0])
    # A Cholesky factorisation whose next pivot is the term that explains most of what is left.
    chosen: list[int] = []
    factors = np.zeros((len(gram), 0), complex)
    for _ in range(min(count, len(terms))):
        unexplained = gram.diagonal().real - np.sum(abs(factors) ** 2, axis=1)
        overlaps = gram[:, -1] - factors @ factors[-1].conj()
        gains = abs(overlaps) ** 2 / np.maximum(unexplained, SELECTION_RIDGE)
        gains[[*chosen, -1]] = -1
        chosen.append(best := int(np.argmax(gains)) if chosen else 0)
        column = gram[:, best] - factors @ factors[best].conj()
        factors = np.c_[factors, column / np.sqrt(unexplained[best])]
    chosen.sort()
    solution = np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, -1])
    return terms[chosen], solution * scale[-1] / scale[chosen]


def _gram(x: np.ndarray, y: np.ndarray, terms: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The inner products of all terms and, last, of `y`, summed a block at a time."""
    from scipy.linalg.blas import zherk

    upper = np.zeros((len(terms) + 1,) * 2, complex)
    for first in range(start, stop, ROWS_PER_BLOCK):
        count = min(ROWS_PER_BLOCK, stop - first)
        near = x[first - EDGE : first + count + EDGE]
        powers = abs(near) ** np.arange(terms[:, 2].max() + 1)[:, None]
        rows = [near[EDGE - d :][:count] * powers[k, EDGE - e :][:count] for d, e, k in terms]
        upper += zherk(1, np.array([*rows, y[first : first + count]]).T, trans=2)
    return upper + np.triu(upper, 1).conj().T
