"""Spreader history: what the accounts in a cascade spread before.

Accounts are kept as keyed hashes. Whoever holds the history can still test whether a given id is among
them, so the hashes remain personal data.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import first_posts
from rumorshape.detector.models.examples import Examples
from rumorshape.kernels import Flags, Floats, Ints, kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Hashes = NDArray[np.uint64]
#: Sums of half-precision values are exact in double precision, and so the same in any order.
Halves = NDArray[np.float16]

#: `History.evidence` gives three scores for each label: the summed leaning of a cascade's accounts, the
#: direction of that sum, and the labels of its author's earlier cascades.
EXPERTS = 3

_RIDGE = 0.1
# Keeps the rarity of an account that is in every cascade above zero in half precision.
_LEAST_RARITY = 1e-4
# The length of a summed leaning at which its direction counts half.
_FAINT_LEANING = 0.02


@dataclass(frozen=True)
class Spreaders:
    """Each cascade's distinct accounts up to a horizon. The arrays have an entry for each account of each."""

    cascade_count: int
    cascade: Ints
    account: Hashes
    #: Whether the account wrote the cascade's root.
    is_author: Flags

    @classmethod
    def of(cls, cascades: Cascades, hours: float | Floats, key: Hashes) -> "Spreaders":
        starts = cascades.offsets[:-1]
        posts = np.flatnonzero(_first_post_of_each_account(starts, cascades.ends(hours), cascades.account))
        cascade = np.searchsorted(starts, posts, side="right") - 1
        return cls(len(cascades), cascade, siphash(cascades.account[posts], key), posts == starts[cascade])

    def __getitem__(self, cascades: Flags) -> "Spreaders":
        kept, renumbered = cascades[self.cascade], np.cumsum(cascades) - 1
        return Spreaders(
            int(cascades.sum()), renumbered[self.cascade[kept]], self.account[kept], self.is_author[kept]
        )


@dataclass(frozen=True)
class Evidence:
    """What the history says of each cascade."""

    #: ``[row, expert, label]``, zero where no account is known.
    scores: Floats
    #: How many of the cascade's accounts the history knows, and what share of them that is.
    known: Ints
    known_share: Floats
    #: How far each cascade lies from the period that the history covers.
    age_days: Floats

    @classmethod
    def empty(cls, rows: int, labels: int) -> "Evidence":
        """For cascades of which no account is known."""
        return cls(
            np.zeros((rows, EXPERTS, labels)), np.zeros(rows, np.int64), np.zeros(rows), np.zeros(rows)
        )

    def __getitem__(self, rows: slice | Flags | Ints) -> "Evidence":
        return Evidence(self.scores[rows], self.known[rows], self.known_share[rows], self.age_days[rows])

    def __setitem__(self, rows: Flags, other: "Evidence") -> None:
        self.scores[rows] = other.scores
        self.known[rows] = other.known
        self.known_share[rows] = other.known_share
        self.age_days[rows] = other.age_days


@dataclass(frozen=True)
class History:
    """Ridge regression on which accounts took part, rare ones counting more, and a tally of root authors."""

    #: The SipHash key with which accounts are hashed.
    key: Hashes
    #: Sorted, as is `authors`.
    accounts: Hashes
    #: ``[account, label]``: what the account adds to each label's score.
    leaning: Halves
    #: One over the number of training cascades that each account took part in. A new account has 1.
    rarity: Halves
    authors: Hashes
    #: ``[author, label]``: each label's share of the author's training cascades, shrunk toward zero.
    author_shares: Halves

    def check(self, labels: int) -> None:
        require(self.key, np.uint64, 2)
        require(self.accounts, np.uint64, None)
        require(self.authors, np.uint64, None)
        require(self.leaning, np.float16, len(self.accounts), labels)
        require(self.rarity, np.float16, len(self.accounts))
        require(self.author_shares, np.float16, len(self.authors), labels)
        if not np.all(self.rarity > 0):
            raise ValueError("an account's weight is not positive")

    @classmethod
    def fit(cls, spreaders: Spreaders, examples: Examples, key: Hashes) -> "History":
        from scipy import sparse  # too slow to import for scoring

        count, cascade, weights = spreaders.cascade_count, spreaders.cascade, examples.balanced_weights()
        accounts, account, appearances = np.unique(spreaders.account, return_inverse=True, return_counts=True)
        rarity = np.maximum(1 / appearances, _LEAST_RARITY)
        # A cascade is a row of unit length, in which each account counts by the root of its rarity.
        squared_lengths = np.bincount(cascade, rarity[account], count)
        entries = np.sqrt(rarity[account] / squared_lengths[cascade])
        matrix = sparse.csr_array((entries, (cascade, account)), shape=(count, len(accounts)))
        slopes = _ridge(matrix, examples.targets(), weights)

        authors, author = np.unique(spreaders.account[spreaders.is_author], return_inverse=True)
        authored, tally = cascade[spreaders.is_author], np.zeros((len(authors), examples.label_count))
        np.add.at(tally, (author, examples.truth[authored]), weights[authored])
        return cls(
            key=key,
            accounts=accounts,
            leaning=(np.sqrt(rarity)[:, None] * slopes).astype(np.float16),
            rarity=rarity.astype(np.float16),
            authors=authors,
            author_shares=(tally / (tally.sum(axis=1, keepdims=True) + 1)).astype(np.float16),
        )

    def evidence(self, spreaders: Spreaders, age_days: Floats) -> Evidence:
        count = spreaders.cascade_count
        is_known, account = _find(self.accounts, spreaders.account)
        cascade = spreaders.cascade[is_known]
        known = np.bincount(cascade, minlength=count)
        everyone = np.bincount(spreaders.cascade, minlength=count)
        squared_lengths = np.bincount(cascade, self.rarity[account], count) + (everyone - known)
        sums = np.stack([np.bincount(cascade, label, count) for label in self.leaning[account].T], axis=1)
        leaning = sums / np.sqrt(np.maximum(squared_lengths, 1))[:, None]
        # A handful of known accounts gives a faint leaning whose direction is still mostly right.
        direction = leaning / (np.sqrt((leaning**2).sum(axis=1, keepdims=True)) + _FAINT_LEANING)

        is_known, author = _find(self.authors, spreaders.account[spreaders.is_author])
        author_shares = np.zeros(leaning.shape)
        author_shares[spreaders.cascade[spreaders.is_author][is_known]] = self.author_shares[author]
        scores = np.stack([leaning, direction, author_shares], axis=1)
        return Evidence(scores, known, known / np.maximum(everyone, 1), age_days)


def _ridge(matrix: "csr_array", targets: Floats, weights: Floats) -> Floats:
    """Weighted ridge regression of `targets` on ``[cascade, account]``. It returns ``[account, label]``.

    It is solved in its dual form, which has an unknown for each cascade, after two reductions that leave a
    small system.
    """
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, cg

    # A cascade with one account, like most of a real feed, only shifts that account's mean and variance.
    is_lone = np.diff(matrix.indptr) <= 1
    lone, rest = matrix[is_lone].T, matrix[~is_lone].tocsc()
    variance = 1 / (_RIDGE + lone @ weights[is_lone])
    mean = variance[:, None] * (lone @ (weights[is_lone, None] * targets[is_lone]))
    residuals = targets[~is_lone] - rest @ mean

    # An account in one cascade, like most accounts, only adds to the diagonal.
    scaled, is_repeated = (rest * np.sqrt(variance)).tocsc(), np.diff(rest.indptr) > 1
    repeated = scaled[:, is_repeated]
    diagonal = 1 / weights[~is_lone] + (scaled[:, ~is_repeated] ** 2).sum(axis=1)

    size = rest.shape[0]
    system = LinearOperator((size, size), lambda x: repeated @ (repeated.T @ x) + diagonal * x, dtype=float)
    jacobi = sparse.diags_array(1 / (diagonal + (repeated**2).sum(axis=1)))
    dual = np.column_stack([cg(system, label, rtol=1e-4, M=jacobi)[0] for label in residuals.T[1:]])
    # Each row's targets sum to zero, so the first label's solution follows from the others.
    dual = np.column_stack([-dual.sum(axis=1), dual])
    return np.asarray(mean + variance[:, None] * (rest.T @ dual))


def _find(table: Hashes, wanted: Hashes) -> tuple[Flags, Ints]:
    """Which of `wanted` are in the sorted `table`, and the positions of those that are."""
    position = np.searchsorted(table, wanted)
    found = position < len(table)
    found[found] = table[position[found]] == wanted[found]
    return found, position[found]


@kernel
def _first_post_of_each_account(starts: Ints, ends: Ints, account: Ints) -> Flags:
    """Within each cascade, up to its end. A post without an account, which has 0, is never one."""
    wanted = np.zeros(len(account), np.bool_)
    for cascade in range(len(starts)):
        is_first = first_posts(account[starts[cascade] : ends[cascade]])
        for post in range(starts[cascade], ends[cascade]):
            wanted[post] = is_first[post - starts[cascade]] and account[post] != 0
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
