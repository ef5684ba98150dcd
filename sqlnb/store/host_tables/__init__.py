"""Read and fill the host's own tables, and note their changes with triggers."""
