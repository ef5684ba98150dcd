"""Keep a model and a table of the host's in step."""
