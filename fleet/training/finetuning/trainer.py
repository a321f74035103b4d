"""The optimisation loop, whose checkpoints let a killed training continue at the same step."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from fleet.core.atomic_write import replace_atomically
from fleet.core.errors import FleetError
from fleet.training.finetuning.examples import Example
from fleet.training.finetuning.record import StepLoss
from fleet.training.finetuning.student import Student

CHECKPOINT_FORMAT, CHECKPOINT_SECONDS = 1, 60
WARM_UP_STEPS, DECAY_SHARE = 10, 0.4
MAX_GRADIENT_NORM = 1.0


class Trainer:
    """Optimises the adapter of `student`, and restores it from `checkpoint_path` if that file exists.

    Attributes:
        losses: The loss of every step so far.

    Raises:
        FleetError: The checkpoint has another format.
    """

    def __init__(self, student: Student, learning_rate: float, checkpoint_path: Path) -> None:
        self._student, self._learning_rate, self._checkpoint_path = student, learning_rate, checkpoint_path
        self._parameters = student.adapter_parameters
        self._optimizer = torch.optim.AdamW(
            self._parameters.values(), learning_rate, betas=(0.9, 0.98), weight_decay=0, fused=True
        )
        self.losses: list[StepLoss] = []
        if checkpoint_path.exists():
            checkpoint = torch.load(checkpoint_path, map_location=student.device, weights_only=True)
            if (stored_format := checkpoint.get("format")) != CHECKPOINT_FORMAT:
                raise FleetError(
                    f"{checkpoint_path} has format {stored_format}; this release reads {CHECKPOINT_FORMAT}"
                )
            student.model.load_state_dict(checkpoint["adapter"], strict=False)
            self._optimizer.load_state_dict(checkpoint["optimizer"])
            self.losses = [StepLoss(*loss) for loss in checkpoint["losses"]]

    def train_round(self, round_number: int, batches: Sequence[Sequence[Example]]) -> Iterator[int]:
        """Take a step for each of `batches` that has had none, and yield the round's step count so far.

        The learning rate decays to zero within each round, as each round's model is a candidate.
        """
        done_count = sum(loss.round_number == round_number for loss in self.losses)
        checkpoint_time = time.monotonic()
        for index, batch in enumerate(batches[done_count:], done_count):
            factor = min(
                (index + 1) / WARM_UP_STEPS, 1, (len(batches) - index) / (DECAY_SHARE * len(batches))
            )
            self._optimizer.param_groups[0]["lr"] = self._learning_rate * factor
            loss = self._student.compute_loss(batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self._parameters.values(), MAX_GRADIENT_NORM)
            self._optimizer.step()
            self._optimizer.zero_grad()
            self.losses.append(StepLoss(round_number, batch[0].job, round(loss.item(), 4)))
            if index + 1 == len(batches) or time.monotonic() > checkpoint_time + CHECKPOINT_SECONDS:
                self._write_checkpoint()
                checkpoint_time = time.monotonic()
            yield index + 1

    def _write_checkpoint(self) -> None:
        checkpoint = {
            "format": CHECKPOINT_FORMAT,
            "adapter": {name: tensor.detach() for name, tensor in self._parameters.items()},
            "optimizer": self._optimizer.state_dict(),
            "losses": [tuple(loss) for loss in self.losses],
        }
        with replace_atomically(self._checkpoint_path) as temporary_path:
            torch.save(checkpoint, temporary_path)
