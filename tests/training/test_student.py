"""The student's shared-prefix computation against Transformers on one example at a time, and its trainer."""

from itertools import islice

import pytest

from fleet.core.errors import FleetError
from fleet.training.finetuning.examples import Example, build_batches
from fleet.training.finetuning.text_examples import iter_note_examples
from tests.training.tiny_model import write_tiny_model

pytestmark = pytest.mark.slow
BATCHES = build_batches(list(islice(iter_note_examples("train", 0), 40)), 4, seed=0)


@pytest.fixture(scope="module")
def create_student(tmp_path_factory):
    from fleet.training.finetuning.student import Student  # PyTorch takes seconds to import

    name = write_tiny_model(tmp_path_factory.mktemp("tiny"))
    return lambda other_name=name: Student(other_name, rank=4, seed=0)


@pytest.fixture
def trained_student(create_student, tmp_path):
    from fleet.training.finetuning.trainer import Trainer

    student = create_student()
    list(Trainer(student, 0.01, tmp_path / "checkpoint.pt").train_round(1, BATCHES))
    return student


def test_loss_and_gradient_equal_those_of_separate_examples(trained_student):
    import torch

    student, batch = trained_student, max(BATCHES, key=len)
    parameters, total_loss, token_count = list(student.adapter_parameters.values()), 0, 0
    for example in batch:
        prompt = student.encode_prompt(example.messages)
        answer = [*student.tokenizer.encode(example.answer), student.tokenizer.eos_token_id]
        tokens, labels = (
            torch.tensor([start + answer], device=student.device) for start in (prompt, [-100] * len(prompt))
        )
        total_loss += student.model(input_ids=tokens, labels=labels).loss * len(answer)
        token_count += len(answer)
    loss, expected_loss = student.compute_loss(batch), total_loss / token_count
    torch.testing.assert_close(loss, expected_loss)
    torch.testing.assert_close(
        torch.autograd.grad(loss, parameters), torch.autograd.grad(expected_loss, parameters)
    )


def test_batched_answers_equal_those_of_the_exported_model(trained_student, tmp_path):
    import torch
    from transformers import AutoModelForCausalLM

    trained_student.export_model(tmp_path / "exported")
    model, tokenizer = AutoModelForCausalLM.from_pretrained(tmp_path / "exported"), trained_student.tokenizer
    prompts = [trained_student.encode_prompt(example.messages) for example in max(BATCHES, key=len)]
    expected_answers, expected_rankings = [], []
    for prompt in prompts:
        output = model.generate(torch.tensor([prompt]), max_new_tokens=8, do_sample=False)
        expected_answers.append(tokenizer.decode(output[0, len(prompt) :], skip_special_tokens=True))
        logits = model(torch.tensor([prompt])).logits[0, -1]
        expected_rankings.append(sorted("ABCD", key=lambda letter: -logits[tokenizer.encode(letter)[0]]))
    assert trained_student.generate_answers(prompts, 8) == expected_answers
    assert trained_student.rank_choices(prompts, ["ABCD"] * len(prompts)) == expected_rankings


def test_training_continues_from_a_checkpoint_to_the_same_weights(
    create_student, trained_student, tmp_path, monkeypatch
):
    import torch

    from fleet.training.finetuning import trainer

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    path = tmp_path / "interrupted.pt"
    list(islice(trainer.Trainer(create_student(), 0.01, path).train_round(1, BATCHES), 4))
    student = create_student()
    step_counts = list(trainer.Trainer(student, 0.01, path).train_round(1, BATCHES))
    assert step_counts == list(range(5, len(BATCHES) + 1))
    torch.testing.assert_close(student.adapter_parameters, trained_student.adapter_parameters)


def test_choice_is_learnt_from_its_weights(create_student, tmp_path):
    from fleet.training.finetuning.trainer import Trainer

    examples = [
        Example(
            "job",
            [{"role": "system", "content": "Answer"}, {"role": "user", "content": word}],
            letter,
            weights,
        )
        for word, letter, weights in (
            ("profit", "A", {"A": 0.9, "B": 0.1}),
            ("loss", "B", {"A": 0.2, "B": 0.8}),
        )
    ]
    student = create_student()
    list(Trainer(student, 0.01, tmp_path / "checkpoint.pt").train_round(1, [examples] * 60))
    assert student.measure_accuracy(examples) == 1


def test_unusable_model_is_named(create_student, tmp_path):
    with pytest.raises(FleetError, match="has no chat template"):
        create_student(write_tiny_model(tmp_path / "plain", chat_template=None))
    with pytest.raises(FleetError, match=r"cannot load model\.name="):
        create_student(str(tmp_path))
