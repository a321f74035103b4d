"""The program of a submitted job. It checks the cluster's package versions, and then runs the command.

It imports none of fleet's code, which may not load on a cluster that fails the check.
"""

import runpy
import sys
from importlib.metadata import PackageNotFoundError, metadata, requires, version

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet


def find_unmet_requirements() -> list[str]:
    """Describe each of fleet's requirements, apart from its extras, that this interpreter does not meet."""
    python, specifier = ".".join(map(str, sys.version_info[:3])), metadata("fleet")["Requires-Python"]
    unmet = [] if python in SpecifierSet(specifier) else [f"Python{specifier} (it has {python})"]
    for requirement in map(Requirement, requires("fleet") or ()):
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        try:
            if not requirement.specifier.contains(installed := version(requirement.name), prereleases=True):
                unmet.append(f"{requirement} (it has {installed})")
        except PackageNotFoundError:
            unmet.append(str(requirement))
    return unmet


if __name__ == "__main__":
    if unmet_requirements := find_unmet_requirements():
        print(f"fleet: the cluster's {sys.executable} lacks {'; '.join(unmet_requirements)}", file=sys.stderr)
        sys.exit(2)
    runpy.run_module("sims.cli", run_name="__main__")
