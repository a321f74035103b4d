"""Reading YAML files, with every scalar kept as text and with limits on nesting and alias expansion."""

import statistics
from collections.abc import Hashable

import yaml

from fleet.core import limits
from fleet.io.columns import InputTable
from fleet.io.input_file import InputFile
from fleet.io.records import TOO_DEEP_MESSAGE, build_table, extract_records


class _TextLoader(yaml.CSafeLoader):
    """A loader that rejects duplicate keys, and keeps every scalar except null as text.

    The standard loader would read 23:00 as 1380, 007 as 7 and `no` as false.
    """

    yaml_implicit_resolvers = {  # noqa: RUF012
        first_character: [(tag, regex) for tag, regex in resolvers if tag.endswith((":null", ":merge"))]
        for first_character, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, input_file: InputFile, text: str) -> None:
        super().__init__(text)
        self._input_file = input_file

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
        keys = [key.value for key, _ in node.value if isinstance(key.value, str)]
        if len(set(keys)) < len(keys):
            location = f"line {node.start_mark.line + 1}"
            raise self._input_file.build_error(f"{statistics.mode(keys)} is given twice", location)
        return super().construct_mapping(node, deep)


def read_yaml(input_file: InputFile, expected_names: set[str]) -> InputTable:
    """Return the records of a YAML file as a table of text."""
    document, lines_by_depth = load_yaml_document(input_file)
    rows = extract_records(input_file, document, expected_names)
    lines = next((lines for lines in lines_by_depth if len(lines) == len(rows)), None)
    return build_table(input_file, rows, lambda row: f"line {lines[row]}" if lines else f"record {row + 1}")


def load_yaml_document(input_file: InputFile) -> tuple[object, list[list[int]]]:
    """Return a file's document and, for each depth, the line numbers on which its mappings start.

    Raises:
        FleetError: The file is not valid YAML, has a duplicate key, or exceeds a limit.
    """
    text = input_file.read_text()
    try:
        lines_by_depth = _scan_structure(input_file, text)
        return _TextLoader(input_file, text).get_single_data(), lines_by_depth
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        location = f"line {mark.line + 1}" if mark else ""
        raise input_file.build_error(f"not valid YAML: {problem}", location) from None


def _scan_structure(input_file: InputFile, text: str) -> list[list[int]]:
    """Return the mappings' line numbers by depth, and reject a document too deep or too large to build."""
    lines_by_depth: list[list[int]] = [[] for _ in range(limits.MAX_NESTING + 1)]
    open_collections: list[tuple[str | None, int]] = []
    sizes_by_anchor: dict[str | None, int] = {}
    size = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        line_number = event.start_mark.line + 1 if event.start_mark else 0
        size += sizes_by_anchor.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            if len(open_collections) == limits.MAX_NESTING:
                raise input_file.build_error(TOO_DEEP_MESSAGE, f"line {line_number}")
            if isinstance(event, yaml.MappingStartEvent):
                lines_by_depth[len(open_collections)].append(line_number)
            open_collections.append((event.anchor, size))
            # An alias inside its own anchor expands without end, so it must exceed the limit.
            sizes_by_anchor[event.anchor] = limits.MAX_DOCUMENT_BYTES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_at_start = open_collections.pop()
            sizes_by_anchor[anchor] = size - size_at_start
        limits.check_limit(size, limits.MAX_LISTINGS, "values, counting each alias in full", input_file.path)
    return lines_by_depth
