"""Finding out what a file does not say of itself."""
