"""The range of a number in a model file. Inside it no decision overflows, whatever a damaged file holds."""

from typing import Annotated

from msgspec import Meta

Number = Annotated[float, Meta(ge=-1e30, le=1e30)]
Positive = Annotated[float, Meta(ge=1e-30, le=1e30)]
Share = Annotated[float, Meta(ge=0.0, le=1.0)]
