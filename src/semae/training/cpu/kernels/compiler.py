"""How kernels are compiled, and what they need beyond numba: raw pointers, and torch's threads."""

import ctypes
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
import xxhash
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from semae.core.private_apis import get_torch_extension_path

jit: Any = partial(
    numba.njit, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy", no_cfunc_wrapper=True
)
# numba compiles a helper again for each constant that it is given, which np.int64(constant) prevents.
helper = jit(no_cpython_wrapper=True)
PROCESSOR = cpu_target.target_context.codegen().magic_tuple()
FEATURES = PROCESSOR[2].split(",")
SOURCE = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
# numba's cache watches one source file only, and lets unlike nodes of a cluster race for one cache file.
CACHE_SUFFIX = xxhash.xxh32_hexdigest(SOURCE + repr(PROCESSOR).encode())
INT, WORD = ir.IntType(64), ir.IntType(32)

# Part of torch's stable C interface. Its threads spin between operations, so a second pool would fight them.
PARALLEL_FOR = "torch_parallel_for"
TORCH = ctypes.CDLL("torch_cpu" if os.name == "nt" else get_torch_extension_path())
binding.add_symbol(PARALLEL_FOR, ctypes.cast(TORCH[PARALLEL_FOR], ctypes.c_void_p).value)


def entry_point(function: Any) -> Any:
    """A kernel that Python calls."""
    function.__qualname__ += f"_{CACHE_SUFFIX}"
    kernel = jit(function, nogil=True)
    with suppress(RuntimeError):  # no folder is writable, as in a read-only container
        kernel.enable_caching()
    return kernel


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def define_pointer(_: Any, address: Any, kind: Any) -> Any:
    result = numba.types.CPointer(kind.instance_type)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(result))

    return result(numba.int64, kind), generate


pointer: Any = intrinsic(define_pointer)


@helper
def share_of(count: int, unit: int, share: int, n_shares: int) -> tuple[int, int]:
    """Where a share of `count` things starts and ends, if they are dealt in units."""
    n_units = -(-count // unit)
    return n_units * share // n_shares * unit, min(n_units * (share + 1) // n_shares * unit, count)


def threaded(function: Any) -> Any:
    """Turn function(share, n_shares, *arguments) into f(n_shares, arguments), which runs each share.

    Nothing catches an exception on another thread, so the function must not allocate.
    """
    compiled = helper(function)

    def define(_: Any, n_shares: Any, arguments: Any) -> Any:
        kinds = (numba.int64, numba.int64, *arguments)
        compiled.compile(kinds)
        target = compiled.overloads[kinds]

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            context.add_linking_libs([target.library])
            shared = [values[0], *cgutils.unpack_tuple(builder, values[1])]
            box = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, shared))
            kind = ir.FunctionType(ir.VoidType(), [INT, INT, box.type])
            task = ir.Function(builder.module, kind, builder.module.get_unique_name("task"))
            task.linkage = "internal"
            inside, (begin, end, given) = ir.IRBuilder(task.append_basic_block()), task.args
            with cgutils.for_range(inside, end, begin) as loop:
                passed = [loop.index, *cgutils.unpack_tuple(inside, inside.load(given))]
                context.call_internal_no_propagate(inside, target.fndesc, target.signature, passed)
            inside.ret_void()
            addresses = [builder.ptrtoint(one, INT) for one in (task, box)]
            call(builder, PARALLEL_FOR, WORD, INT(0), values[0], INT(1), *addresses)

        return numba.void(numba.int64, arguments), generate

    return intrinsic(define)
