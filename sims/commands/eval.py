"""Measure a model on a fixed benchmark of sentences, notes and earnings.

    fleet eval model=endpoint model.url=http://127.0.0.1:8000/v1 out=evals/mine

The headline is the share of the gap between a blind planner and an oracle that the model recovers by reading
the notes on listings. Repeat the command to continue a stopped evaluation. `fleet compare A B` puts several
evaluations on one page.
"""

from sims.config.eval_options import EvalOptions
from sims.config.options import parse_options


def main(arguments: list[str]) -> int:
    """Run `fleet eval` with `key=value` arguments, and return the exit status."""
    options = parse_options(EvalOptions, arguments, __doc__, "eval")
    from sims.workflows.evaluation import evaluate_model  # these load the engine, which --help does not need
    from sims.workflows.evaluation_output import print_evaluations
    from sims.workflows.progress import TerminalDisplay

    print_evaluations(evaluate_model(options, TerminalDisplay()))
    return 0
