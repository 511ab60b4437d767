"""Fills in the templates of generated C and sketches."""

from functools import cache

import jinja2

from enose.export.literals import c_initialiser, c_string


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("enose.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"c": c_initialiser, "c_string": c_string, "thousands": "{:,}".format}
    return environment


def render_template(name: str, **context: object) -> str:
    """The text of the file `name`. A template puts a user's text only through the filter `c_string`."""
    return _environment().get_template(f"{name}.j2").render(context)
