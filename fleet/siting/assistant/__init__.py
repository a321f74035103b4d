"""The assistant of `fleet site ask`: a model selects the tools, and code verifies its answer."""
