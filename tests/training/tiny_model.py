"""A randomly initialised two-layer chat model, which needs no download and trains in seconds."""

from fleet.policies.team.decision_figures import FIGURES_PROMPT
from fleet.policies.team.reading import NOTE_PROMPT, PREFERENCE_PROMPT

CHAT_TEMPLATE = (
    "{% for message in messages %}{{ message.role }}\n{{ message.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}assistant\n{% endif %}"
)


def write_tiny_model(directory, chat_template=CHAT_TEMPLATE):
    """Save the model and its tokenizer in `directory`, and return that as a string."""
    from tokenizers import ByteLevelBPETokenizer  # these imports take seconds, even if the test is deselected
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed

    texts = [prompt.instructions for prompt in (FIGURES_PROMPT, NOTE_PROMPT, PREFERENCE_PROMPT)]
    texts += [": take wait later reposition errand profit loss"]
    byte_pairs = ByteLevelBPETokenizer()
    byte_pairs.train_from_iterator(texts, 900, min_frequency=1, special_tokens=["<end>"], show_progress=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=byte_pairs, eos_token="<end>")
    tokenizer.chat_template = chat_template
    tokenizer.save_pretrained(directory)
    set_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = LlamaConfig(
        vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, initializer_range=0.1, **sizes
    )
    LlamaForCausalLM(config).save_pretrained(directory)
    return str(directory)
