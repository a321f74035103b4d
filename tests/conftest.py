from pathlib import Path

import pytest

from actors.session import bind_ray_to_loopback

pytest_plugins = ["tests.vllm_fixtures", "tests.browser_fixtures"]

bind_ray_to_loopback()


@pytest.fixture(scope="session")
def shared():
    """The directory of public data beside the checkout. Tests that need it skip if it is absent."""
    directory = Path(__file__).parents[2] / "shared"
    if not (directory / "contest").is_dir():
        pytest.skip("the public data in ../shared is absent")
    return directory
