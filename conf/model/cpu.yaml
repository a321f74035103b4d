# A real vLLM server and a tiny model on the CPU, for tests and experiments. It needs a checkout.
defaults: [vllm, _self_]

name: HuggingFaceTB/SmolLM2-135M-Instruct
command: scripts/test-model serve
