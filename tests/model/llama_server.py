"""Converts a Llama-architecture model from Hugging Face to GGUF, and serves it with llama.cpp."""

import json
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from fleet.model.server import find_free_port

STARTUP_TIMEOUT_SECONDS = 300


def download_json(model_name, file_name):
    return json.loads(Path(hf_hub_download(model_name, file_name)).read_bytes())


def write_gguf(model_name, output_file):
    """The conda-forge package has no converter, and the model's publisher has no GGUF file of this size."""
    config, writer = download_json(model_name, "config.json"), gguf.GGUFWriter(output_file, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_tokenizer(writer, model_name, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in load_file(hf_hub_download(model_name, "model.safetensors")).items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates adjacent pairs of a head's dimensions, and Transformers its two halves.
            halves = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1])
            tensor = halves.transpose(1, 2).reshape(tensor.shape)
        values = tensor.half() if tensor.ndim == 2 else tensor.float()
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_tokenizer(writer, model_name, config):
    tokenizer = download_json(model_name, "tokenizer.json")
    ids_by_token, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids_by_token, key=ids_by_token.get)
    special_tokens = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special_tokens else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(download_json(model_name, "tokenizer_config.json")["chat_template"])


@contextmanager
def run_llama_server(model_file):
    """Yield the base URL of a server on loopback."""
    port, log_file = find_free_port(), model_file.with_suffix(".log")
    command = ["llama-server", "--model", model_file, "--host", "127.0.0.1", "--port", str(port), "--offline"]
    command += ["--ctx-size", "2048", "--parallel", "1", "--threads", "1"]
    with log_file.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
            while not is_healthy(port):
                assert process.poll() is None and time.monotonic() < deadline, log_file.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def is_healthy(port):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), opener.open(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False
