"""Answer from a model: scores, probabilities and explanations."""
