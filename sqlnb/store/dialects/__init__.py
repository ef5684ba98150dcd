"""What differs between SQLite's and Postgres's SQL."""
