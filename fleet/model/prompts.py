"""Prompt templates, quoting of untrusted text, and token limits that need no tokenizer."""

import json
import re
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Self

CHAT_TEMPLATE_TOKENS = 32
"""The tokens that a chat template adds around a system message and a user message."""
_QUOTED_TEXT = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_WORD_PIECE = re.compile(r" ?[A-Za-z]{1,4}")
_SAFE_CHARACTERS = str.maketrans({"<": "‹", ">": "›", "[": "(", "]": ")", '"': "'", "\\": "/"})


@dataclass(frozen=True)
class Prompt:
    """A prompt template. Its constant part comes first, so the server's prefix cache serves every driver."""

    instructions: str
    """The system message."""
    question: str
    """The user message, with `{fields}` for `str.format`."""
    name: str = ""
    """The stem of its file, which is the key of its settings in `policy.agents`."""

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Load a UTF-8 file that holds the instructions, a line of `---`, and the question."""
        instructions, question = split_prompt_text(path.read_text("utf-8"))
        return cls(instructions, question or "", path.stem)


def split_prompt_text(text: str) -> tuple[str, str | None]:
    """Split `text` at its last line of `---`. The second part is None if there is no such line."""
    instructions, separator, question = text.strip().rpartition("\n---\n")
    return (instructions, question) if separator else (question, None)


def quote_text(text: str, max_bytes: int) -> str:
    """Return untrusted `text` in double quotes, truncated to `max_bytes` of UTF-8.

    The result cannot close its quotes, start a new line or contain a chat template's special token.
    """
    printable = "".join(character if character.isprintable() else " " for character in text[: 4 * max_bytes])
    encoded = " ".join(printable.split()).translate(_SAFE_CHARACTERS).encode()
    truncated = encoded[:max_bytes].decode(errors="ignore") + "..." * (len(encoded) > max_bytes)
    return json.dumps(truncated, ensure_ascii=False)


def get_token_bound(text: str) -> int:
    """Return an upper bound on the tokens of `text` under any byte-level tokenizer.

    A byte takes at most one token. Outside quotes the text is the templates' English, in which a run of up
    to four letters takes at most one.
    """
    unquoted = _QUOTED_TEXT.sub("", text)
    return len(text.encode()) - len(unquoted.encode()) + len(_WORD_PIECE.sub("w", unquoted).encode())


def truncate_lines(lines: list[str], max_tokens: int) -> str:
    """Join as many of the leading `lines` as fit in `max_tokens`."""
    token_totals = accumulate(get_token_bound(line) + 1 for line in lines)
    return "\n".join(line for line, total in zip(lines, token_totals, strict=True) if total <= max_tokens)
