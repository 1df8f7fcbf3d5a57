"""The members of a detector file, field by field.

Released files fix these names and types. The classes of the same names in `models` say what each field means,
and are converted to and from these by attribute. To rename a field there, rename it here too and keep the
stored name with ``msgspec.field(name=...)``. A new field needs a default, so that older files still open.
"""

import math
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from numpy.typing import NDArray

from rumorshape import arrays

_T = TypeVar("_T")
Array = NDArray[Any]


class Landmarks(Struct):
    knots: Array
    points: Array


class Forest(Struct):
    roots: Array
    feature: Array
    value: Array
    left: Array
    missing_left: Array


class ShapeModel(Struct):
    landmarks: Landmarks
    votes: Array | None
    forest: Forest | None
    slopes: Array | None = None


class Scope(Struct):
    fewest_posts: int
    coarsest_tick: int
    knows_replies: bool
    farthest: float
    trusted_posts: int = 5


class Regression(Struct):
    weights: Array
    bias: Array


class HeldOut(Struct):
    probabilities: Array
    truth: Array
    group: Array
    weight: Array
    beats_prior: bool
    doubt: float = 2.0


class Calibration(Struct):
    regression: Regression
    held_out: HeldOut | None = msgspec.field(name="record")


class Head(Struct):
    cascade: Calibration
    story: Calibration | None


class OtherLabels(Struct):
    model: ShapeModel
    regression: Regression


class Part(Struct):
    model: ShapeModel
    scope: Scope
    shape_head: Head
    history_head: Head | None
    least_known: float
    percentiles: Array
    leaning: Array
    half_life_days: float = math.inf
    other_labels: OtherLabels | None = None


class History(Struct):
    key: Array
    accounts: Array
    leaning: Array
    rarity: Array
    authors: Array
    author_shares: Array = msgspec.field(name="record")


def encode(model: object, layout: type) -> bytes:
    """`model` as the bytes of `layout`, which is one of the structs above."""
    return arrays.encode(_converted(model, layout))


def decode(data: bytes, layout: type, model_class: type[_T]) -> _T:
    return _converted(arrays.decode(data, layout), model_class)


def _converted(value: object, to: type[_T]) -> _T:
    return msgspec.convert(value, to, from_attributes=True, dec_hook=lambda _type, array: array)
