"""Checks that this machine's NVIDIA driver can run the CUDA version that vLLM was built for."""

import ctypes
import os
import re
from pathlib import Path
from typing import NamedTuple

from fleet.core.errors import FleetError

_MIN_DRIVER_BY_CUDA_MAJOR = {11: 450, 12: 525, 13: 580}
_TORCH_CUDA_VERSION = re.compile(r"""^cuda\b.*= *['"](\d+)\.(\d+)""", re.MULTILINE)


class CudaVersion(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


def read_required_version(executable: Path) -> CudaVersion | None:
    """Return the CUDA version of the PyTorch that is installed with vLLM in the environment of `executable`.

    The result is None for a CPU or ROCm build, and if that environment has no vLLM.
    """
    for prefix in (executable.parent.parent, executable.resolve().parent.parent):
        for package_directory in prefix.glob("lib*/python*/*-packages/vllm"):
            version_file = package_directory.parent / "torch/version.py"  # importing PyTorch takes seconds
            if version_file.exists() and (match := _TORCH_CUDA_VERSION.search(version_file.read_text())):
                return CudaVersion(*map(int, match.groups()))
    return None


def query_driver_version() -> CudaVersion | None:
    """Return the latest CUDA version that the driver supports, or None if there is no driver."""
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    library.cuDriverGetVersion(ctypes.byref(version := ctypes.c_int()))  # this does not initialise a GPU
    return CudaVersion(version.value // 1000, version.value % 1000 // 10) if version.value else None


def check_driver(executable: Path) -> str:
    """Return a description of the CUDA versions of the driver and of the vLLM that `executable` starts.

    A driver runs later minor versions of CUDA, so only the major versions are compared.

    Raises:
        FleetError: The driver is missing or too old. The message says what to install.
    """
    if not (required := read_required_version(executable)):
        return f"{executable} is not a CUDA build of vLLM"
    min_driver = _MIN_DRIVER_BY_CUDA_MAJOR.get(required.major)
    driver = f"NVIDIA driver {min_driver} or later" if min_driver else f"an NVIDIA driver for CUDA {required}"
    if not (supported := query_driver_version()):
        raise FleetError(
            f"vLLM needs CUDA {required}, but libcuda.so.1 cannot be loaded: install {driver},"
            " or start the container with --gpus all"
        )
    description = f"vLLM needs CUDA {required}, and the driver supports {supported}"
    uses_compatibility = os.environ.get("VLLM_ENABLE_CUDA_COMPATIBILITY", "").strip().lower() in ("1", "true")
    if supported.major < required.major and not uses_compatibility:
        raise FleetError(
            f"{description}: install {driver}, or a vLLM wheel built for CUDA {supported.major}, or on a"
            f" data-centre GPU install cuda-compat-{required.major}-{required.minor} and set"
            " VLLM_ENABLE_CUDA_COMPATIBILITY=1"
        )
    return description
