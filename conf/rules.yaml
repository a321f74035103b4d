# The config groups of `fleet rules`. A model parses only the sentences that the parser rejects.
defaults:
  - cargo: guangdong
  - model: none
  - _self_
