# @package _global_
# For a GPU node: 300 `team` drivers, one actor each, run for a month with a vLLM server on every GPU.
defaults:
  - override /policy: team
  - override /model: vllm

days: 31
drivers:
  count: 300
