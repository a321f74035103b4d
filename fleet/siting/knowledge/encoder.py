"""Embeds sentences as unit vectors, with a BERT sentence encoder that `transformers` runs on the CPU."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from tokenizers import Tokenizer
from transformers import BertModel, logging

from fleet.core.errors import FleetError

MODEL_FILES = ["config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"]
"""The only files that an encoder needs. `sentence-transformers` would need more to pool correctly."""
MAX_TOKENS = 256


class SentenceEncoder:
    """The encoder with a given name on the model hub, or in a given directory.

    Construction raises FleetError if the encoder cannot be downloaded, lacks a file, or is not a BERT model.
    """

    def __init__(self, name: str) -> None:
        directory = _fetch_model_directory(name)
        config = json.loads((directory / "config.json").read_bytes())
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise FleetError(f"encoder={name} is not a BERT sentence encoder")
        pooling = json.loads((directory / "1_Pooling/config.json").read_bytes())
        self._uses_cls_pooling = pooling.get("pooling_mode_cls_token", False)
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(min(MAX_TOKENS, config["max_position_embeddings"]))
        logging.disable_progress_bar()
        self._model = BertModel.from_pretrained(directory, dtype=torch.float32)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a float32 row of unit length for each text. Tokens after MAX_TOKENS are ignored."""
        vectors = np.array([self._encode_text(text) for text in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    @torch.inference_mode()
    def _encode_text(self, text: str) -> np.ndarray:
        states = self._model(torch.tensor([self._tokenizer.encode(text).ids])).last_hidden_state[0]
        return (states[0].clone() if self._uses_cls_pooling else states.mean(dim=0)).numpy()


def _fetch_model_directory(name: str) -> Path:
    """Return the directory of MODEL_FILES, and download them if they are neither local nor cached.

    A cached model is never updated, so that cached vectors stay valid and later searches work offline.
    """
    directory = Path(name)
    try:
        if not directory.is_dir():
            cached_paths = [try_to_load_from_cache(name, file) for file in MODEL_FILES]
            if all(isinstance(path, str) for path in cached_paths):
                return Path(str(cached_paths[0])).parent
            directory = Path(snapshot_download(name, allow_patterns=MODEL_FILES))
    except (HfHubHTTPError, HFValidationError, LocalEntryNotFoundError):
        raise FleetError(f"cannot get {name} from the model hub; encoder=FOLDER uses a local copy") from None
    if missing_files := [file for file in MODEL_FILES if not (directory / file).exists()]:
        raise FleetError(f"encoder={name} has no {missing_files[0]}")
    return directory
