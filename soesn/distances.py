"""Squared distances from one point to 64 others at once, for numba kernels.

They are summed channel by channel, as the paper writes them. The shortcut through a matrix
product, |a|² + |b|² - 2a·b, would misplace pairs that tie with a threshold or lie far from zero.
A fused multiply-add can misplace ties too, which rules out the arithmetic of `soesn._cpu.simd`.

numba's cache does not notice an edit to this file: delete `__pycache__` after one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from soesn._cpu.simd import repeat
from soesn._utils.types import Array

Intrinsic = tuple[Any, Callable[..., Any]]

WORD = 64
_CACHE_LINE_BYTES = 64

# LLVM splits this into whatever vector registers the processor has.
_VECTOR = ir.VectorType(ir.DoubleType(), WORD)


@njit(cache=True)
def aligned(size: int, value: float) -> Array:
    """`np.full`, from the start of a cache line: a load across two lines costs double."""
    memory = np.full(size + _CACHE_LINE_BYTES // 8, value)
    start = -np.int64(memory.ctypes.data) % _CACHE_LINE_BYTES // 8
    return memory[start : start + size]


@njit(cache=True)
def column_blocks(states: Array) -> Array:
    """Regroup states as (words, channels, 64), filled up with NaN, which is close to nothing.

    There is always at least one filler column: it ends the lines that reach the plot's edge.
    """
    n_states, n_channels = states.shape
    n_words = n_states // WORD + 1
    blocks = aligned(n_words * n_channels * WORD, np.nan).reshape(n_words, n_channels, WORD)
    for state in range(n_states):
        for channel in range(n_channels):
            blocks[state // WORD, channel, state % WORD] = states[state, channel]
    return blocks


def _as_vectors(builder: Any, array: Any) -> Any:
    return builder.bitcast(array.data, _VECTOR.as_pointer())


@intrinsic
def measure(typing_context: Any, state: Any, block: Any, out: Any) -> Intrinsic:
    """`out[:] = ((block - state[:, None]) ** 2).sum(axis=0)`, with the sums held in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        state, block, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, state.nitems) as channel:
            own = repeat(builder, builder.load(builder.gep(state.data, [channel.index])), WORD)
            others = builder.gep(_as_vectors(builder, block), [channel.index])
            step = builder.fsub(own, builder.load(others, align=8))
            builder.store(builder.fadd(builder.load(total), builder.fmul(step, step)), total)
        builder.store(builder.load(total), _as_vectors(builder, out), align=8)

    return types.void(state, block, out), generate


@intrinsic
def below(typing_context: Any, values: Any, limit: Any) -> Intrinsic:
    """A word whose bit k says whether `values[k] < limit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        vector = builder.load(_as_vectors(builder, array), align=8)
        is_below = builder.fcmp_ordered("<", vector, repeat(builder, arguments[1], WORD))
        return builder.bitcast(is_below, ir.IntType(WORD))

    return types.int64(values, types.float64), generate


@intrinsic
def count_bits(typing_context: Any, word: Any) -> Intrinsic:
    """How many of the word's bits are set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@njit(inline="always")
def lowest_bit(word: int) -> int:
    """The place of the first bit that is set."""
    return count_bits(~word & (word - 1))
