"""Teach a model: count documents in memory, then write the counts."""
