"""The areas that rules specify by coordinates."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from fleet.core.jit import Record, jitable
from fleet.core.validation import FrozenModel
from fleet.geo.coordinates import get_haversine_km

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class Circle(FrozenModel):
    """The points within the great-circle distance `radius_km` of (`lat`, `lng`)."""

    lat: Latitude
    lng: Longitude
    radius_km: float = Field(1.0, gt=0)

    @property
    def centre(self) -> "Circle":
        return Circle(lat=self.lat, lng=self.lng)

    def __str__(self) -> str:
        return f"{self.radius_km:g} km of ({self.lat:g}, {self.lng:g})"


class Box(FrozenModel):
    """The points between two latitudes and two longitudes."""

    south: Latitude
    north: Latitude
    west: Longitude
    east: Longitude

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.south >= self.north or self.west >= self.east:
            raise ValueError("a box needs south < north and west < east")
        return self

    @property
    def centre(self) -> Circle:
        return Circle(lat=(self.south + self.north) / 2, lng=(self.west + self.east) / 2)

    def __str__(self) -> str:
        return f"latitude {self.south:g} to {self.north:g}, longitude {self.west:g} to {self.east:g}"


@jitable
def is_in_circle(circle: Record, lat: float, lng: float) -> bool:
    """Return whether a point is inside or on `circle`, a record that has the fields of a `Circle`."""
    return get_haversine_km(lat, lng, circle.lat, circle.lng) <= circle.radius_km
