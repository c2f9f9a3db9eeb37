"""Passes over large arrays, each in torch and again as the loop that numba compiles for a CPU.

torch makes these passes on one thread, or several times over. Each fills its first argument.
"""

__lazy_modules__ = ["numba"]

from collections.abc import Callable
from functools import cache, wraps
from threading import Lock

import numba
import numpy as np
import torch
from torch import Tensor

LARGE = 1 << 18  # values. A lesson's small graph has fewer, and so never waits for the compiler.
_ONE_AT_A_TIME = Lock()  # numba's own pool of threads, as on macOS, serves only one caller


@cache
def _compile(loop: Callable) -> Callable:
    return numba.njit(loop, cache=True, parallel=True, nogil=True, fastmath={"reassoc", "contract"})


def or_loop(loop: Callable) -> Callable:
    def decorate(in_torch: Callable[..., object]) -> Callable[..., Tensor]:
        @wraps(in_torch)
        def run(out: Tensor, *inputs: Tensor) -> Tensor:
            if not out.is_cpu or max(map(Tensor.numel, (out, *inputs))) < LARGE:
                in_torch(out, *inputs)
                return out
            with _ONE_AT_A_TIME:
                threads = torch.get_num_threads()
                numba.set_num_threads(min(threads, vars(numba.config)["NUMBA_NUM_THREADS"]))
                torch.set_num_threads(threads)  # which numba overwrites as it starts
                _compile(loop)(out.numpy(), *(x.detach().contiguous().numpy() for x in inputs))
            return out

        return run

    return decorate


def _take(out: np.ndarray, values: np.ndarray, positions: np.ndarray) -> None:
    for at in numba.prange(len(out)):
        out[at] = values[np.uint32(positions[at])]


@or_loop(_take)
def take(out: Tensor, values: Tensor, positions: Tensor) -> None:
    torch.index_select(values, 0, positions, out=out)


def _add_rows(out: np.ndarray, values: np.ndarray, starts: np.ndarray) -> None:
    for row in numba.prange(len(out)):
        total = out.dtype.type(0)
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total += values[entry]
        out[row] = total


@or_loop(_add_rows)
def add_rows(out: Tensor, values: Tensor, starts: Tensor) -> None:
    out.copy_(torch.segment_reduce(values, "sum", offsets=starts, unsafe=True))


def _unbend(
    out: np.ndarray, sums: np.ndarray, grad: np.ndarray, x: np.ndarray, slope: np.ndarray
) -> None:
    for row in numba.prange(len(out)):
        zero, factor = out.dtype.type(0), slope[0]
        total = zero
        for k in range(out.shape[1]):
            out[row, k] = grad[row, k] if x[row, k] > 0 else factor * grad[row, k]
            total += grad[row, k] * min(x[row, k], zero)
        sums[row] = total


@or_loop(_unbend)
def unbend(out: Tensor, sums: Tensor, grad: Tensor, x: Tensor, slope: Tensor) -> None:
    """PReLU's gradient for x. The `sums` of the rows add up to that for the slope."""
    torch.ops.aten.threshold_backward(grad, x, 0, grad_input=out)  # ReLU's backward pass
    sums.zero_()[0] = grad.flatten() @ x.flatten() - out.flatten() @ x.flatten()
    out.lerp_(grad, slope)


def _across(
    out: np.ndarray, unit: np.ndarray, scale: np.ndarray, shares: np.ndarray, rows: np.ndarray
) -> None:
    for i in numba.prange(len(out)):
        along, share, factor = out.dtype.type(0), shares[i], scale[i]
        for k in range(out.shape[1]):
            out[i, k] += share * rows[0, k] + rows[1, k]
            along += out[i, k] * unit[i, k]
        for k in range(out.shape[1]):
            out[i, k] = (out[i, k] - along * unit[i, k]) * factor


@or_loop(_across)
def across(out: Tensor, unit: Tensor, scale: Tensor, shares: Tensor, rows: Tensor) -> None:
    """Add a share of one of two `rows` and all of the other, and keep what is across `unit`."""
    out.addmm_(torch.stack([shares, torch.ones_like(shares)], dim=1), rows)
    out.addcmul_(unit, torch.linalg.vecdot(out, unit)[:, None], value=-1).mul_(scale[:, None])
