"""Spreader history: what the accounts in a cascade spread before.

Accounts are kept as keyed hashes. Whoever holds the history can still test whether a given id is among
them, so they remain personal data.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import first_posts
from rumorshape.detector.models.examples import Examples
from rumorshape.kernels import Flags, Floats, Ints, kernel

Hashes = NDArray[np.uint64]
#: Sums of half-precision values are exact in double precision, and so the same in any order.
Halves = NDArray[np.float16]

#: How many scores for each label `History.evidence` gives.
EXPERTS = 3

_RIDGE = 0.1
# The length of a score vector at which its direction counts half.
_FAINT = 0.02


@dataclass(frozen=True)
class Spreaders:
    """Each cascade's distinct accounts up to a horizon, as pairs of a row and an account."""

    rows: int
    row: Ints
    account: Hashes
    is_author: Flags

    @classmethod
    def of(cls, cascades: Cascades, hours: float | Floats, key: Hashes) -> "Spreaders":
        starts = cascades.offsets[:-1]
        posts = np.flatnonzero(_firsts(starts, cascades.ends(hours), cascades.account))
        row = np.searchsorted(starts, posts, side="right") - 1
        return cls(len(cascades), row, siphash(cascades.account[posts], key), posts == starts[row])

    def __getitem__(self, rows: Flags) -> "Spreaders":
        pairs, renumbered = rows[self.row], np.cumsum(rows) - 1
        return Spreaders(
            int(rows.sum()), renumbered[self.row[pairs]], self.account[pairs], self.is_author[pairs]
        )


@dataclass(frozen=True)
class Evidence:
    #: ``[row, expert, label]``, zero where no account is known.
    scores: Floats
    #: Accounts that the history knows, and their share of the cascade's accounts.
    known: Ints
    known_share: Floats
    #: How far each cascade lies from the period that the history covers.
    age_days: Floats

    def __getitem__(self, rows: slice | Flags | Ints) -> "Evidence":
        return Evidence(self.scores[rows], self.known[rows], self.known_share[rows], self.age_days[rows])


@dataclass(frozen=True)
class History:
    """Ridge regression on which accounts took part, rare ones counting more, and a tally of root authors."""

    key: Hashes
    #: Sorted, as is `authors`.
    accounts: Hashes
    #: ``[account, label]``
    leaning: Halves
    #: One over the number of training cascades that each account took part in. A new account has 1.
    rarity: Halves
    authors: Hashes
    #: ``[author, label]``
    record: Halves

    def check(self, labels: int) -> None:
        require(self.key, np.uint64, 2)
        require(self.accounts, np.uint64, None)
        require(self.authors, np.uint64, None)
        require(self.leaning, np.float16, len(self.accounts), labels)
        require(self.rarity, np.float16, len(self.accounts))
        require(self.record, np.float16, len(self.authors), labels)
        if not np.all(self.rarity > 0):
            raise ValueError("an account's weight is not positive")

    @classmethod
    def fit(cls, spreaders: Spreaders, examples: Examples, key: Hashes) -> "History":
        from scipy import sparse  # too slow to import for scoring

        rows, weights = spreaders.rows, examples.balanced_weights()
        accounts, column, seen_in = np.unique(spreaders.account, return_inverse=True, return_counts=True)
        rarity = np.maximum(1 / seen_in, 1e-4)
        entries = np.sqrt(rarity[column] / np.bincount(spreaders.row, rarity[column], rows)[spreaders.row])
        matrix = sparse.csr_array((entries, (spreaders.row, column)), shape=(rows, len(accounts)))
        slopes = _ridge(matrix, examples.targets(), weights)

        authors, author = np.unique(spreaders.account[spreaders.is_author], return_inverse=True)
        authored, tally = spreaders.row[spreaders.is_author], np.zeros((len(authors), examples.labels))
        np.add.at(tally, (author, examples.truth[authored]), weights[authored])
        return cls(
            key=key,
            accounts=accounts,
            leaning=(np.sqrt(rarity)[:, None] * slopes).astype(np.float16),
            rarity=rarity.astype(np.float16),
            authors=authors,
            record=(tally / (tally.sum(axis=1, keepdims=True) + 1)).astype(np.float16),
        )

    def evidence(self, spreaders: Spreaders, age_days: Floats) -> Evidence:
        rows = spreaders.rows
        found, place = _find(self.accounts, spreaders.account)
        row = spreaders.row[found]
        known, everyone = np.bincount(row, minlength=rows), np.bincount(spreaders.row, minlength=rows)
        squares = np.bincount(row, self.rarity[place], rows) + (everyone - known)
        sums = np.stack([np.bincount(row, leaning, rows) for leaning in self.leaning[place].T], axis=1)
        leaning = sums / np.sqrt(np.maximum(squares, 1))[:, None]
        # A handful of known accounts gives a faint score that is still mostly right.
        direction = leaning / (np.sqrt((leaning**2).sum(axis=1, keepdims=True)) + _FAINT)

        found, place = _find(self.authors, spreaders.account[spreaders.is_author])
        author = np.zeros(leaning.shape)
        author[spreaders.row[spreaders.is_author][found]] = self.record[place]
        return Evidence(
            np.stack([leaning, direction, author], axis=1), known, known / np.maximum(everyone, 1), age_days
        )


def _ridge(matrix: Any, targets: Floats, weights: Floats) -> Floats:
    """Weighted ridge regression on a sparse matrix, ``[account, label]``, solved in its dual form.

    A row with one account, like most of a real feed, only shifts that account's prior. An account in one
    row, like most accounts, only adds to the diagonal. The system that is left is small.
    """
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, cg

    lone = np.diff(matrix.indptr) <= 1
    singles, matrix = matrix[lone].T, matrix[~lone].tocsc()
    variance = 1 / (_RIDGE + singles @ weights[lone])
    prior = variance[:, None] * (singles @ (weights[lone, None] * targets[lone]))
    scaled, repeated = (matrix * np.sqrt(variance)).tocsc(), np.diff(matrix.indptr) > 1
    shared, diagonal = scaled[:, repeated], 1 / weights[~lone] + (scaled[:, ~repeated] ** 2).sum(axis=1)
    rows, residual = matrix.shape[0], targets[~lone] - matrix @ prior
    system = LinearOperator((rows, rows), lambda x: shared @ (shared.T @ x) + diagonal * x, dtype=float)
    jacobi = sparse.diags_array(1 / (diagonal + (shared**2).sum(axis=1)))
    dual = np.column_stack([cg(system, each, rtol=1e-4, M=jacobi)[0] for each in residual.T[1:]])
    # The targets of each row sum to zero, and so does the solution.
    dual = np.column_stack([-dual.sum(axis=1), dual])
    return np.asarray(prior + variance[:, None] * (matrix.T @ dual))


def _find(table: Hashes, wanted: Hashes) -> tuple[Flags, Ints]:
    """Which of `wanted` are in the sorted `table`, and where those are."""
    place = np.searchsorted(table, wanted)
    found = place < len(table)
    found[found] = table[place[found]] == wanted[found]
    return found, place[found]


@kernel
def _firsts(starts: Ints, ends: Ints, account: Ints) -> Flags:
    """The posts within the horizon that are a known account's first in their cascade."""
    wanted = np.zeros(len(account), np.bool_)
    for cascade in range(len(starts)):
        first = first_posts(account[starts[cascade] : ends[cascade]])
        for post in range(starts[cascade], ends[cascade]):
            wanted[post] = first[post - starts[cascade]] and account[post] != 0
    return wanted


@kernel
def siphash(words: Ints, key: Hashes) -> Hashes:
    """SipHash-2-4 (Aumasson and Bernstein, 2012) of each eight-byte word."""
    hashes = np.empty(len(words), np.uint64)
    length = np.uint64(8 << 56)
    for row in range(len(words)):
        v0, v1 = key[0] ^ np.uint64(0x736F6D6570736575), key[1] ^ np.uint64(0x646F72616E646F6D)
        v2, v3 = key[0] ^ np.uint64(0x6C7967656E657261), key[1] ^ np.uint64(0x7465646279746573)
        for block in (np.uint64(words[row]), length):
            v3 ^= block
            for _ in range(2):
                v0, v1, v2, v3 = _sip_round(v0, v1, v2, v3)
            v0 ^= block
        v2 ^= np.uint64(0xFF)
        for _ in range(4):
            v0, v1, v2, v3 = _sip_round(v0, v1, v2, v3)
        hashes[row] = v0 ^ v1 ^ v2 ^ v3
    return hashes


@kernel
def _sip_round(v0: np.uint64, v1: np.uint64, v2: np.uint64, v3: np.uint64) -> tuple[np.uint64, ...]:
    v0, v2 = v0 + v1, v2 + v3
    v1, v3 = _rotated(v1, np.uint64(13)) ^ v0, _rotated(v3, np.uint64(16)) ^ v2
    v0, v2 = _rotated(v0, np.uint64(32)) + v3, v2 + v1
    v1, v3 = _rotated(v1, np.uint64(17)) ^ v2, _rotated(v3, np.uint64(21)) ^ v0
    return v0, v1, _rotated(v2, np.uint64(32)), v3


@kernel
def _rotated(word: np.uint64, bits: np.uint64) -> np.uint64:
    return (word << bits) | (word >> (np.uint64(64) - bits))
