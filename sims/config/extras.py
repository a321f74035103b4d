"""Checks for the optional dependencies that only some commands need."""

import re
from importlib.metadata import PackageNotFoundError, distribution, requires

from fleet.core.errors import FleetError


def require_extra(extra: str) -> None:
    """Raise FleetError if a package of the `extra` in pyproject.toml is not installed."""
    for requirement in requires("fleet") or ():
        if re.search(rf"extra == ['\"]{extra}['\"]", requirement):
            package_name = re.split(r"[^\w.-]", requirement, maxsplit=1)[0]
            try:
                distribution(package_name)
            except PackageNotFoundError:
                hint = f'use scripts/fleet, or run pip install ".[{extra}]" in a checkout'
                raise FleetError(f"this command needs the package {package_name}: {hint}") from None
