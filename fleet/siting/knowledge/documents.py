"""Splits text, Markdown and PDF files into short passages that record their source."""

import re
from collections.abc import Iterator
from pathlib import Path

from fleet.core.errors import FleetError
from fleet.siting.results import Passage
from fleet.siting.vocabulary import HAN

SUFFIXES = (".txt", ".md", ".markdown", ".pdf")
MAX_FILE_BYTES = 50_000_000
PASSAGE_BYTES = 480
"""The target size of a passage in UTF-8, which is about 110 tokens in either language."""
GENERAL_INDUSTRY = "general"

_SENTENCE_PATTERN = re.compile(r".{1,400}?(?:[。！？；]|[.!?;](?: |$)|$)|.{1,150} |.{1,150}")


def list_documents(root: Path) -> dict[str, list[Path]]:
    """Return the documents by industry. Each subdirectory is one; top-level files are GENERAL_INDUSTRY.

    Raises:
        FleetError: `root`, which may also be a single file, does not exist or contains no document.
    """
    if not root.exists():
        raise FleetError(f"documents={root} does not exist")
    paths_by_industry: dict[str, list[Path]] = {}
    for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
        parts = path.relative_to(root).parts
        if path.is_file() and path.suffix.lower() in SUFFIXES and not any(part[0] == "." for part in parts):
            paths_by_industry.setdefault(parts[0] if len(parts) > 1 else GENERAL_INDUSTRY, []).append(path)
    if not paths_by_industry:
        raise FleetError(f"documents={root} contains no {', '.join(SUFFIXES)} file")
    return paths_by_industry


def read_passages(path: Path, source: str) -> list[Passage]:
    """Return a document's passages, labelled with `source`. Raise FleetError if it cannot be read."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FleetError(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB; split it")
    sections = _read_pdf_pages(path) if path.suffix.lower() == ".pdf" else _read_text_sections(path)
    return [Passage(source, section, text) for section, body in sections for text in _split_passages(body)]


def _read_pdf_pages(path: Path) -> list[tuple[str, str]]:
    """Return each page's label and text."""
    import pypdf  # The siting-core extra lacks it.

    try:
        texts = [page.extract_text() for page in pypdf.PdfReader(path).pages]
    except pypdf.errors.PyPdfError as error:
        raise FleetError(f"cannot read {path}: {error}") from None
    if not any(text.strip() for text in texts):
        raise FleetError(f"{path} holds no text; a scan needs OCR first")
    return [(f"p. {page_number}", text) for page_number, text in enumerate(texts, 1)]


def _read_text_sections(path: Path) -> list[tuple[str, str]]:
    """Return each Markdown heading and the text below it. The first section has an empty heading."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise FleetError(f"{path} is not UTF-8; save it as UTF-8") from None
    parts = ["", *re.split(r"^#{1,6} +(.*)$", text, flags=re.MULTILINE)]
    return list(zip(map(str.strip, parts[::2]), parts[1::2], strict=True))


def _split_passages(text: str) -> Iterator[str]:
    """Yield runs of complete sentences of about PASSAGE_BYTES. No passage spans two paragraphs."""
    for paragraph in re.split(r"\n\s*\n", text):
        unwrapped = " ".join(re.sub(f"(?<=[{HAN}，。])\n(?=[{HAN}])", "", paragraph).split())
        passage = ""
        for sentence in _SENTENCE_PATTERN.findall(unwrapped):
            if passage and len((passage + sentence).encode()) > PASSAGE_BYTES:
                yield passage.strip()
                passage = ""
            passage += sentence
        if passage:
            yield passage.strip()
