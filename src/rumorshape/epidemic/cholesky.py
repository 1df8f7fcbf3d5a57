"""Small symmetric systems, for which a call to LAPACK would cost more than the work."""

from rumorshape.kernels import Floats, kernel


@kernel
def factorise(matrix: Floats) -> None:
    """Factorise a positive definite `matrix` as L·D·Lᵀ in place: L below the diagonal, and 1/D on it."""
    for pivot in range(len(matrix)):
        matrix[pivot, pivot] = 1.0 / max(matrix[pivot, pivot], 1e-30)
        for j in range(len(matrix) - 1, pivot, -1):
            factor = matrix[j, pivot] * matrix[pivot, pivot]
            for k in range(pivot + 1, j + 1):
                matrix[j, k] -= factor * matrix[k, pivot]
            matrix[j, pivot] = factor


@kernel
def solve(factors: Floats, vector: Floats) -> None:
    """Solve A·x = `vector` in place, where `factors` is A after `factorise`."""
    for j in range(len(vector)):
        for k in range(j):
            vector[j] -= factors[j, k] * vector[k]
    for j in range(len(vector) - 1, -1, -1):
        vector[j] *= factors[j, j]
        for k in range(j + 1, len(vector)):
            vector[j] -= factors[k, j] * vector[k]
