"""A model's reading of the sentences that the parser refuses.

The model restates a sentence in plain wording, which the parser then reads. `requests` builds the prompts,
`grounding` compares the restatement with the sentence, and `fallback` runs both. `examples` generates
training data for the same prompts.
"""
