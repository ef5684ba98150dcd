"""Which revision sqlnb's tables are at, and how they get to the next."""
