"""Fine-tune a small model for the team's jobs, and keep it if it earns more.

  fleet train model.name=HuggingFaceTB/SmolLM2-135M-Instruct out=DIR
  fleet run policy=team model=vllm model.name=DIR

The options of `fleet run` choose the market and the fleet. Repeat the command to continue it after a stop.
"""

from sims.config.extras import require_extra
from sims.config.options import parse_options
from sims.config.train_options import TrainingSettings, TrainOptions

_OWN_KEYS = {*TrainingSettings.model_fields, "model", "out", "seed"}


def main(arguments: list[str]) -> int:
    """Run `fleet train`. Return the exit status, which is 1 if no round's model was kept."""
    options = parse_options(TrainOptions, arguments, __doc__, "train")
    require_extra("train")
    # These load PyTorch and the engine, which --help does not need.
    from sims.sweeps.training import TrainingWorkflow
    from sims.workflows.progress import TerminalDisplay

    scenario_arguments = [
        argument
        for argument in arguments
        if argument.lstrip("+").partition("=")[0].partition(".")[0] not in _OWN_KEYS
    ]
    workflow = TrainingWorkflow(options, scenario_arguments, TerminalDisplay())
    if not (round_number := workflow.run().kept_round_number):
        print(f"no round earned more than the base model, so {workflow.directory} has only the report")
        return 1
    print(f"kept the model of round {round_number}; use it with model=vllm model.name={workflow.directory}")
    return 0
