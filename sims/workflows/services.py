"""Starts the services that a run needs: Ray and the model's servers."""

import contextlib
from collections.abc import Iterator

from actors.session import bind_ray_to_loopback, is_on_cluster, open_ray_session
from fleet.model.blocking import BlockingClient
from fleet.model.server import serve_model
from fleet.model.settings import ModelSettings
from fleet.model.transport import Replicas


@contextlib.contextmanager
def start_services(model: ModelSettings, on_ray: bool) -> Iterator[Replicas]:
    """Yield the model's replicas, inside a Ray session if `on_ray` is true.

    Raises:
        FleetError: The model is unavailable. Where possible, this is checked before Ray starts.
    """
    if model.kind == "endpoint":
        with contextlib.closing(BlockingClient(model, model.urls)) as client:
            client.check()
    if model.kind != "vllm":
        with open_ray_session() if on_ray else contextlib.nullcontext():
            yield model.urls
    elif on_ray:
        if not is_on_cluster():
            bind_ray_to_loopback()
        from actors import model_server  # this imports Ray, which must be configured first

        if not is_on_cluster():
            model_server.check_local_server(model)
        with open_ray_session(), model_server.serve_replicas(model) as replicas:
            yield replicas
    else:
        with serve_model(model) as urls:
            yield urls
