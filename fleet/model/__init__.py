"""The client of OpenAI-compatible servers, the vLLM launcher, and a mock model for tests."""
