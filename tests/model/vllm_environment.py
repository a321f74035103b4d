"""A directory with the layout of a virtual environment that has vLLM, whose `vllm` is a shell script."""


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def create_vllm_environment(directory, cuda_version, script=""):
    """Return the path of the executable, in an environment whose PyTorch is built for `cuda_version`."""
    site_packages = directory / "venv/lib/python3.12/site-packages"
    for package in ("vllm", "torch"):
        (site_packages / package).mkdir(parents=True)
    (site_packages / "torch/version.py").write_text(
        f"debug = False\ncuda: Optional[str] = {cuda_version!r}\n"
    )
    return write_program(directory / "venv/bin/vllm", script)
