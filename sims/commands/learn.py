"""Learn lessons for the agent team from a run.

Finds the run's best and worst decisions, has the model write a lesson for the responsible agent, and keeps
it only if paired runs on other seeds show a gain. Use the result as policy.lessons=OUT/lessons.yaml.
"""

from sims.config.learn_options import LearnOptions
from sims.config.options import parse_options


def main(arguments: list[str]) -> int:
    """Run `fleet learn` with `key=value` arguments, and return the exit status."""
    options = parse_options(LearnOptions, arguments, __doc__, "learn")
    from sims.workflows.learning import learn_lessons  # this loads the engine, which --help does not need

    print(f"use them with policy.lessons={learn_lessons(options)}")
    return 0
