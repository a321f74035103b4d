"""Terminal output of `fleet eval`, and of `fleet compare` over evaluations."""

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from fleet.core.directory import Directory
from fleet.core.terminal import escape_control_characters, print_escaped
from fleet.report.evaluation import get_headlines, read_evaluations
from fleet.report.evaluation_tables import build_tables, format_estimate

_MIN_WIDTH = 140


def print_evaluations(directory: Directory) -> None:
    """Print the tables of the evaluations in `directory`, and then each model's headline."""
    evaluations, console = read_evaluations(directory), Console()
    console.width = console.width if console.is_terminal else max(console.width, _MIN_WIDTH)
    for result in build_tables(evaluations):
        columns = (Column(heading, justify="right", overflow="fold") for heading in result.headings)
        table = Table(Column(result.title, overflow="fold"), *columns, box=None, pad_edge=False)
        for label, cells in result.rows:
            texts = (Text.assemble(cell.text, (f"\n{cell.interval}".rstrip(), "dim")) for cell in cells)
            table.add_row(Text(escape_control_characters(label)), *texts)
        console.print(table, "")
    for label, share in get_headlines(evaluations).items():
        cell = format_estimate(share)
        print_escaped(
            f"{label} recovers {cell.text} of the gap from blind to oracle (95% interval {cell.interval})"
        )
    print(f"written to {directory}")
