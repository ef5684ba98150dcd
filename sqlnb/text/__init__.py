"""Turn documents into tokens. Knows no database."""
