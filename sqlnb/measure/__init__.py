"""Judge a model on labelled documents, and fit its probabilities."""
