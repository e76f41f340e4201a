"""HTML, made from templates."""

from functools import cache
from typing import TYPE_CHECKING, Any

from memory_kit.translation import tr

if TYPE_CHECKING:
    from jinja2 import Environment


def render(package: str, template: str, /, **values: Any) -> str:
    """Fill a template from a package's `templates/` folder. Every value is escaped as text."""
    return _templates(package).get_template(template).render(values)


@cache
def _templates(package: str) -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["tr"] = tr
    return templates
