"""`Lanes`: sixteen single-precision numbers that a kernel handles as if they were one.

The fitter follows sixteen starting points at once, one to a lane. Arithmetic, ``<``, `np.fmin` and
`np.fmax` work lane by lane, and a plain number stands for itself in every lane. The type is an LLVM vector,
which LLVM maps to whatever registers the processor has. With Numba's JIT off it is a NumPy array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

#: For annotations: a value of the type, and an array of such values.
Lanes = Any
LanesArray = Any

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_BYTES = 4 * WIDTH


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments of a call, with each plain number repeated across the lanes."""
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
    vectors = []
    for kind, value in zip(signature.args, values, strict=True):
        if kind != _LANES:
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, zeros)
        vectors.append(value)
    return vectors


def _intrinsic(interpreted: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Numba's `intrinsic`, or with the JIT off the same function of NumPy arrays."""
    return lambda compiled: interpreted if config.DISABLE_JIT else intrinsic(compiled)


def _define_binary(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Teach Numba `function` of two arguments, of which at least one is `Lanes`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, values))

    type_callable(function)(lambda _context: lambda a, b: _LANES if _LANES in (a, b) else None)
    for pair in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *pair)(lower)


# Lets LLVM fuse a multiplication and an addition.
_FUSE = ("contract",)
for _function in operator.add, operator.iadd:
    _define_binary(_function, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
for _function in operator.sub, operator.isub:
    _define_binary(_function, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_define_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_define_binary(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
# A comparison gives 1.0 in the lanes where it holds, and 0.0 in the others.
_define_binary(operator.lt, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), _VECTOR))
# Both give their second argument where the first is NaN.
_define_binary(np.fmin, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define_binary(np.fmax, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@_intrinsic(np.where)
def where(_typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `condition`, the result of ``<``, holds."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        holds, yes, no = _as_vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("!=", holds, _VECTOR(None)), yes, no)

    return _LANES(condition, chosen, otherwise), lower


@_intrinsic(lambda number: np.full(WIDTH, number, np.float32))
def full(_typing: Any, number: Any) -> Any:
    """`number` in every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vectors(context, builder, signature, values)[0]

    return _LANES(number), lower


@_intrinsic(operator.getitem)
def get(_typing: Any, lanes: Any, lane: Any) -> Any:
    """The number in one lane."""

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float32(lanes, lane), lower


@_intrinsic(lambda lanes, lane, number: np.where(np.arange(WIDTH) == lane, np.float32(number), lanes))
def put(_typing: Any, lanes: Any, lane: Any, number: Any) -> Any:
    """A copy of `lanes` with `number` in one lane."""

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector, position, element = values
        return builder.insert_element(vector, element, position)

    return _LANES(lanes, lane, types.float32), lower


@_intrinsic(lambda shape: np.empty((*shape, WIDTH), np.float32))
def empty(_typing: Any, shape: Any) -> Any:
    """An uninitialised array of `Lanes`. `shape` is a tuple. A kernel cannot return such an array."""
    kind = types.Array(_LANES, len(shape), "C")

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, values[0])
        strides = [context.get_constant(types.intp, _BYTES)]
        for length in reversed(lengths):
            strides.insert(0, builder.mul(strides[0], length))
        total_bytes = strides.pop(0)
        memory = context.nrt.meminfo_alloc_aligned(builder, total_bytes, _BYTES)
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(context.nrt.meminfo_data(builder, memory), array.data.type)
        context.populate_array(
            array, data=data, meminfo=memory, shape=lengths, strides=strides, itemsize=strides[-1]
        )
        return array._getvalue()

    return kind(types.UniTuple(types.intp, len(shape))), lower
