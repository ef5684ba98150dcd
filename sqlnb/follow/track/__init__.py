"""All of tracking that does not depend on which ORM the rows come from."""
