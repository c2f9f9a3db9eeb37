"""A GPU made of CPU memory, which raises where CUDA would. It says nothing of kernels or speed."""

from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

TO_HOST = (torch.Tensor.numpy, torch.Tensor.__array__)
MAY_MIX = ("aten.index.", "aten.index_put", "aten._index_put")  # on a GPU tensor
IN_GPU_CALL = [False]  # what torch allocates for itself during such a call is on the GPU too


def storage(tensor):
    return (tensor if tensor.layout == torch.strided else tensor.values()).untyped_storage()


def on_gpu(tensor):
    return getattr(storage(tensor), "on_gpu", False)


def placed(tensor, where):
    storage(tensor).on_gpu = where
    return tensor


def is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class Requests(TorchFunctionMode):
    """Turns a request for cuda into one for the CPU, and marks the result."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, first = kwargs or {}, args[0] if args else None
        is_there = isinstance(first, torch.Tensor) and on_gpu(first)
        if is_there and function in TO_HOST:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if is_there and getattr(function, "__self__", None) is torch.Tensor.device:
            return torch.device("cuda")
        if is_there and function is torch.Tensor.cpu:
            return placed(first.clone(), False)
        if function in (torch.device, torch._C._nn._parse_to) or not any(
            map(is_cuda, [*args, *kwargs.values()])
        ):
            IN_GPU_CALL.append(is_there)
            try:
                result = function(*args, **kwargs)
            finally:
                IN_GPU_CALL.pop()
            return (
                placed(result, True) if is_there and function is torch.Tensor.new_tensor else result
            )
        args, kwargs = tree_map(lambda value: "cpu" if is_cuda(value) else value, (args, kwargs))
        result = function(*args, **kwargs)
        return result if is_there else placed(result.clone(), True)


class Operations(TorchDispatchMode):
    """Passes the mark on, and refuses tensors from both sides in one operation."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        sides = {on_gpu(tensor) for tensor in given if tensor.dim()}
        is_copy = operation is torch.ops.aten.copy_.default
        if len(sides) > 1 and not (
            is_copy or str(operation).startswith(MAY_MIX) and on_gpu(given[0])
        ):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {operation}")
        result = operation(*args, **kwargs or {})
        if any(map(on_gpu, given)) or (IN_GPU_CALL[-1] and not given):
            for leaf in tree_leaves(result):
                if isinstance(leaf, torch.Tensor):
                    placed(leaf, True)
        return result


def backward(*args, **kwargs):
    with Requests():
        return torch.autograd.graph._engine_run_backward(*args, **kwargs)


@contextmanager
def pretend_cuda():
    answers = {"device_count": 1, "mem_get_info": (2**40, 2**40), "device": nullcontext()}
    answers |= {"memory_reserved": 0, "memory_allocated": 0}
    answers |= dict.fromkeys(("get_rng_state", "set_rng_state", "manual_seed"))
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch.object(torch.cuda, name, return_value=answer))
        # A mode is off inside the call that it handles, so turn it on again for backward passes.
        stack.enter_context(patch.object(torch.autograd, "_engine_run_backward", backward))
        with Requests(), Operations():
            yield
