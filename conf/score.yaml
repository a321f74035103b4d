# The config groups of `fleet score`. A model parses only the sentences that the parser rejects.
defaults:
  - model: none
  - _self_
