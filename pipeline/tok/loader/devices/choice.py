"""Turns the `device` and `dtype` that a user gave into a Device.

torch and JAX are imported only if that device needs them, and a device that is not there is refused at once.
"""

import os
from typing import Any, NamedTuple

import numpy as np

from tok.base.errors import TokError, UsageError, import_extra, require
from tok.loader.devices.cuda import Cuda
from tok.loader.devices.device import Device, Finish, TorchHost
from tok.loader.devices.jax_arrays import Jax


class Dtypes(NamedTuple):
    """The names of the types that a batch's numbers have."""

    ids: str | None = None  # None is the device's usual one
    floats: str = "float32"  # of kept columns


def dtype_name(dtype: Any) -> str:
    """Return the name of a dtype of numpy, torch or JAX, which may be given as text, or "" if numpy lacks it."""
    if str(dtype).startswith("torch."):
        dtype = str(dtype).removeprefix("torch.")
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        return ""


def read_dtypes(dtype: Any) -> Dtypes:
    given = dtype if isinstance(dtype, list | tuple) else [dtype]
    names = [dtype_name(one) for one in given if one is not None]
    whole = [name for name in names if name != "float64"]
    require(
        whole in ([], ["int32"], ["int64"]),
        f"dtype cannot be {dtype!r}",
        "Give int32 or int64 for the ids, float64 for kept columns, or a pair of both.",
    )
    return Dtypes(whole[0] if whole else None, "float64" if "float64" in names else "float32")


def open_device(
    device: Any, dtypes: Dtypes, finish: Finish, slots: int = 1, streams: int = 1, shapes_vary: bool = False
) -> Device:
    if type(device).__module__.startswith("jax"):
        return Jax(finish, dtypes.ids or "int32", dtypes.floats, device, shapes_vary)
    dtype = dtypes.ids or "int64"
    if device is None:
        return Device(finish, dtype)
    torch = import_extra("torch", "torch", f"device={device!r}")
    place = _torch_device(torch, device)
    if place.type == "cuda":
        return Cuda(finish, dtype, torch, _existing_gpu(torch, place), slots, streams)
    try:
        torch.empty(0, device=place)
    except Exception as error:  # its class depends on the back end
        raise TokError(f"torch has no device {place} here", "Pass device='cpu' or 'auto'.") from error
    return TorchHost(finish, dtype, torch, place)


def _torch_device(torch: Any, device: Any) -> Any:
    if device == "auto" and not torch.cuda.is_available():
        device = "cpu"
    elif device == "auto":
        # A launcher may show each process only its own GPU. Some set -1 for "no rank".
        local_rank = os.environ.get("LOCAL_RANK", "")
        device = int(local_rank) % torch.cuda.device_count() if local_rank.isdecimal() else "cuda"
    try:
        return torch.device(f"cuda:{device}" if isinstance(device, int) else device)
    except (RuntimeError, TypeError):
        raise UsageError(
            f"device cannot be {device!r}",
            "Give None, 'cpu', 'cuda', 'cuda:1', 'auto', or a JAX device or sharding.",
        ) from None


def _existing_gpu(torch: Any, place: Any) -> Any:
    found = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if (place.index or 0) >= found:
        raise TokError(
            f"device {place} was asked for, but torch {torch.__version__} sees {found} CUDA GPUs",
            "Check the driver, CUDA_VISIBLE_DEVICES and torch's build, or pass device='cpu'.",
        )
    return torch.device("cuda", torch.cuda.current_device() if place.index is None else place.index)
