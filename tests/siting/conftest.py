import pytest

from fleet.io.options import CargoSettings
from fleet.siting.options import SitingSources
from fleet.siting.tools import SitingTools


@pytest.fixture(scope="session")
def tools():
    """The siting tools on the sample city and a small generated market."""
    return SitingTools(SitingSources(cargo=CargoSettings(per_day=1000)))


@pytest.fixture(scope="session")
def geocoder(tools):
    return tools.geocoder


@pytest.fixture(scope="session")
def city(tools):
    """The places of the sample city."""
    return tools.places
