"""The integer dot products of a convolution, in the best instructions that the processor has.

All forms give the same sums. AVX2's saturates at 16 bits, which weights within BYTE_WEIGHT_LIMIT never reach.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function

from oksa_fastpath.kernels.vectors import CPU_FEATURES, INT32, REGISTER_BYTES, Code, operation

REGISTERS_HOLD = REGISTER_BYTES // 2  # output channels whose sums fit in registers for a tile


@operation(lambda array: types.int64)
def group_size(code: Code, _: Any) -> Any:
    """Return how many elements of the array `add_products` takes at a time: as many as fill 32 bits."""
    return ir.IntType(64)(32 // code.kinds[0].dtype.bitwidth)


@operation(lambda sums, *_: sums)
def add_products(code: Code, sums: Any, weights: Any, array: Any, index: Any) -> Any:
    """sums[k] + the sum over j of w[k, j] * array[index + j], where `weights` holds the group w[k, :] in lane k

    A group is two int16 weights for an int16 array, and four int8 weights for a uint8 array.
    """
    builder, lanes, bits = code.builder, sums.type.count, code.kinds[2].dtype.bitwidth
    address = builder.bitcast(code.pointer(2, array, index, 1), ir.VectorType(INT32, 1).as_pointer())
    group = builder.load(address, align=1)
    values = code.shuffle(group, group, [0] * lanes)
    if bits == 16 or "+avx2" not in CPU_FEATURES:
        return builder.add(sums, _plain_products(code, weights, values, bits))
    size = REGISTER_BYTES // 4  # lanes of a register
    registers = [
        _byte_products(
            code, *(code.shuffle(each, each, range(first, first + size)) for each in (sums, weights, values))
        )
        for first in range(0, lanes, size)
    ]
    while len(registers) > 1:
        pairs = zip(registers[::2], registers[1::2], strict=True)
        registers = [code.shuffle(low, high, range(2 * low.type.count)) for low, high in pairs]
    return registers[0]


@operation(lambda vector, _: vector)
def shift_right(code: Code, vector: Any, counts: Any) -> Any:
    """Shift each lane right, keeping its sign."""
    return code.builder.ashr(vector, counts)


def _plain_products(code: Code, weights: Any, values: Any, bits: int) -> Any:
    builder, group = code.builder, 32 // bits
    count = weights.type.count * group
    narrow, wide = ir.VectorType(ir.IntType(bits), count), ir.VectorType(INT32, count)
    widen = builder.sext if bits == 16 else builder.zext
    products = builder.mul(
        builder.sext(builder.bitcast(weights, narrow), wide), widen(builder.bitcast(values, narrow), wide)
    )
    total, *others = (code.shuffle(products, products, range(first, count, group)) for first in range(group))
    for other in others:
        total = builder.add(total, other)
    return total


def _byte_products(code: Code, sums: Any, weights: Any, values: Any) -> Any:
    """Emit the products of one x86 register: one VNNI instruction, or two multiplications and an addition."""
    builder, lanes = code.builder, sums.type.count
    operands = [builder.bitcast(each, ir.VectorType(ir.IntType(8), 4 * lanes)) for each in (values, weights)]

    def call(name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return builder.call(get_or_insert_function(builder.module, signature, f"llvm.x86.{name}"), arguments)

    if ("+avx512vnni" if lanes == 16 else "+avxvnni") in CPU_FEATURES:
        return call(f"avx512.vpdpbusd.{32 * lanes}", sums.type, sums, *operands)
    of_bytes, of_words = (
        ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512") if lanes == 16 else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
    )
    pairs = call(of_bytes, ir.VectorType(ir.IntType(16), 2 * lanes), *operands)
    return builder.add(sums, call(of_words, sums.type, pairs, ir.Constant(pairs.type, [1] * 2 * lanes)))
