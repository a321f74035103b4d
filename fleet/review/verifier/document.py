"""Splits a Markdown report into text blocks, each with the section that it is in."""

from dataclasses import dataclass

from markdown_it import MarkdownIt

from fleet.review.verifier.patterns import classify_text


@dataclass(frozen=True)
class TextBlock:
    """A heading, paragraph, list item or table cell."""

    text: str
    """The text without its code spans."""
    code_spans: tuple[str, ...]
    """These hold names from the user's data."""
    tag: str
    """The HTML tag, such as "h2", "p", "li" or "td"."""
    section: str
    """A key under [sections] in patterns.toml, "other", or an empty string before the first section."""
    subheading: str


def parse_blocks(markdown: str) -> list[TextBlock]:
    """Return the text blocks of `markdown` in order. A code block counts as a paragraph."""
    blocks: list[TextBlock] = []
    section = subheading = ""
    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").parse(markdown)
    for index, token in enumerate(tokens):
        if token.type in ("fence", "code_block"):
            blocks.append(TextBlock(token.content, (), "p", section, subheading))
        if token.type != "inline":
            continue
        parts = token.children or []
        text = "".join(" " if part.type in ("code_inline", "softbreak") else part.content for part in parts)
        text = text.replace("−", "-").strip()
        tag = "li" if index > 1 and tokens[index - 2].type == "list_item_open" else tokens[index - 1].tag
        if tag == "h2":
            section, subheading = classify_text(text, "sections") or "other", ""
        elif tag == "h3":
            subheading = text
        code_spans = tuple(part.content for part in parts if part.type == "code_inline")
        blocks.append(TextBlock(text, code_spans, tag, section, subheading))
    return blocks
