"""Turns a policy class from a notebook into a policy file, which a run can name and send to its actors."""

import hashlib
import io
import pickle
from dataclasses import replace

from actors.session import prepare_ray_import
from fleet.core.atomic_write import write_atomically
from fleet.core.cache import get_cache_directory
from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from fleet.domain.actions import Reposition, Take, Wait
from fleet.policies.policy import Policy
from fleet.policies.policy_files import PolicyFile

# Runs store the hash of these files, so a change to the header needs a step in `migrate_policy_file`.
_HEADER = f"from {__name__} import load_policy_class\n\n\nclass Given(load_policy_class("
_RELEASE_0_1_HEADER = "from sims.given import revived\n\n\nclass Given(revived("
_RELEASE_0_1_CLASSES = {
    ("fleet.checked", "Checked"): FrozenModel,
    ("fleet.errors", "FleetError"): FleetError,
    **{("fleet.world.moves", action.__name__): action for action in (Reposition, Take, Wait)},
}
"""The classes of `sims.api`, by the module and name under which release 0.1.0 pickled them."""

_classes_by_key: dict[str, type[Policy]] = {}


def write_policy_file(policy_class: type, serialize: bool) -> str:
    """Write a file in the cache that defines a subclass of `policy_class`, and return its path.

    Args:
        policy_class: A subclass of Policy.
        serialize: Whether to pickle the class into the file, with the globals that it uses. Otherwise
            only this process can import the file.

    Raises:
        FleetError: `policy_class` is not a policy, or cannot be pickled.
    """
    name = policy_class.__name__
    if not issubclass(policy_class, Policy):
        raise FleetError(f"{name} is not a subclass of Policy")
    pickled = _pickle_class(policy_class) if serialize else b""
    # Two classes may have the same name, so one that is not pickled is identified by a counter.
    key = hashlib.sha256(pickled).hexdigest()[:16] if serialize else f"given-{len(_classes_by_key)}"
    _classes_by_key[key] = policy_class
    path = get_cache_directory(f"policies/{key}") / f"{name}.py"
    write_atomically(path, f"{_HEADER}{key!r}, {name!r}, {pickled!r})):\n    pass\n".encode())
    return str(path)


def load_policy_class(key: str, name: str, pickled: bytes) -> type[Policy]:
    """Return the class for which `write_policy_file` wrote a file. That file calls this function."""
    if key in _classes_by_key:
        return _classes_by_key[key]
    if not pickled:
        raise FleetError(f"policy {name} existed only in the program that ran it; put it in a file")
    prepare_ray_import()  # the pickle imports `ray.cloudpickle`
    return _MigratingUnpickler(io.BytesIO(pickled)).load()


def migrate_policy_file(file: PolicyFile) -> PolicyFile:
    """Update a file that release 0.1.0 generated for a class. Any other file is returned unchanged."""
    return replace(file, source=file.source.replace(_RELEASE_0_1_HEADER.encode(), _HEADER.encode(), 1))


class _MigratingUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        return _RELEASE_0_1_CLASSES.get((module, name)) or super().find_class(module, name)


def _pickle_class(policy_class: type) -> bytes:
    from ray import cloudpickle  # importing Ray takes 0.5 s, and inline runs do not need it

    try:
        return bytes(cloudpickle.dumps(policy_class))
    except (TypeError, pickle.PicklingError) as error:
        raise FleetError(
            f"policy {policy_class.__name__} cannot be sent to Ray's actors ({error}); "
            "create that object in __init__, or use engine=inline"
        ) from None
