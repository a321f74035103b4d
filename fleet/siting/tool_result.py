"""The result of a siting tool, and its text in English or Chinese."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.environment import TemplateModule

from fleet.report.map import PointLayer
from fleet.siting.vocabulary import Language, translate_to_chinese

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class SitingResult:
    """What one tool returned."""

    tool: str
    """The tool's name, which also names its JSON file and its macro in templates/results.*.txt."""
    data: object
    """The JSON content, which is usually a record of results.py or a list of them."""
    key_fact: str = ""
    """The text that an answer must include. It is empty if the tool found nothing."""
    map_layers: tuple[PointLayer, ...] = ()
    """The layers to draw. The last one shows the results themselves, and the map opens on it."""

    def format_text(self, language: Language = "en") -> str:
        return str(getattr(_load_macros(language), self.tool)(self.data)).strip()


@cache
def _load_macros(language: Language) -> TemplateModule:
    loader = FileSystemLoader(TEMPLATE_DIRECTORY)
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["zh"] = translate_to_chinese
    return environment.get_template(f"results.{language}.txt").module
