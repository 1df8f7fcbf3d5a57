"""The members of a detector file, field by field.

Released files fix these names and types. The classes in `models` are built from them by attribute, so
whoever renames a field there must map it here. A field that is added here needs a default.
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
    record: Array


def encode(model: object, layout: type) -> bytes:
    return arrays.encode(_converted(model, layout))


def decode(data: bytes, layout: type, kind: type[_T]) -> _T:
    return _converted(arrays.decode(data, layout), kind)


def _converted(value: object, kind: type[_T]) -> _T:
    return msgspec.convert(value, kind, from_attributes=True, dec_hook=lambda _kind, array: array)
