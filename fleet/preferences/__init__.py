"""Drivers' preferences: the parser turns sentences into typed rules, and the ledger fines violations."""
