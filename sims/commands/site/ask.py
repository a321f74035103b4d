"""Ask about sites in Chinese or English. Every place and number in the answer comes from a tool.

Without question=, a terminal starts a conversation, which an empty line ends.
With model=none, keywords select the tool.
"""

import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

from pydantic import Field

from fleet.core.errors import FleetError
from fleet.core.limits import MAX_SENTENCE_CHARACTERS, check_limit
from fleet.model.settings import ModelSettings
from fleet.siting.assistant.conversation import Conversation
from fleet.siting.options import SitingSources
from sims.commands.site.base import SAMPLE_CATEGORY, SAMPLE_PLACE, SiteOptions, write_json
from sims.config.options import parse_options


class AskOptions(SiteOptions, SitingSources):
    """The options of `fleet site ask`."""

    question: str | None = Field(None, min_length=1, max_length=MAX_SENTENCE_CHARACTERS)
    conversation: Path | None = None
    """A file that carries the conversation from one command to the next."""
    steps: int = Field(6, ge=1, le=30)
    """The maximum number of tool calls for one question."""
    retries: int = Field(2, ge=0, le=10)
    """How often a failed step is retried."""
    trace: bool = False
    """Print each thought, call and result to standard error. Thoughts are not verified."""
    model: ModelSettings = ModelSettings()


def run_ask(arguments: list[str]) -> None:
    options = parse_options(AskOptions, arguments, __doc__, config="site")
    directory, tools = options.choose_directory("ask"), options.create_tools()
    from fleet.model.blocking import open_model  # These load aiohttp and the optional extra.
    from fleet.siting.assistant.call_selection import KeywordCallSelector, ModelCallSelector
    from fleet.siting.assistant.react_loop import SitingAssistant

    conversation = Conversation.from_file(options.conversation) if options.conversation else Conversation()
    tools.load_inputs()
    with nullcontext() if options.model.kind == "none" else open_model(options.model) as client:
        selector = ModelCallSelector(client) if client else KeywordCallSelector()
        assistant = SitingAssistant(tools, selector, directory, conversation, options.steps, options.retries)
        for index, question in enumerate(_read_questions(options)):
            answer = assistant.answer_question(question, bool(options.conversation or not options.question))
            for step in answer.steps if options.trace else ():
                print(f"Thought: {step.thought}\nCall: {step.call}\n{step.observation}\n", file=sys.stderr)
            print(answer.text)
            if answer.kind == "none" and answer.steps:
                print(f"The last step failed: {answer.steps[-1].observation}", file=sys.stderr)
            if options.conversation:
                assistant.conversation.write_file(options.conversation)
            if options.out:
                write_json(directory / f"answer-{index + 1}.json", answer.to_record(question))


def _read_questions(options: AskOptions) -> Iterator[str]:
    """Yield `question=`, or else the lines typed at a terminal, or else an example for the sample city."""
    if options.question:
        yield options.question
    elif sys.stdin.isatty():
        with suppress(EOFError):
            while line := input("> ").strip():
                check_limit(len(line), MAX_SENTENCE_CHARACTERS, "characters")
                yield line
    elif options.pois:
        raise FleetError('give question="..."')
    else:
        example = f"Where should I open a {SAMPLE_CATEGORY} near {SAMPLE_PLACE}?"
        print(f"> {example}")
        yield example
