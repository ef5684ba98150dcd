"""Write a host's names into SQL, for the statements that can take no parameters."""


def quoted(*names: str | None) -> str:
    """An identifier, after its schema if it has one."""
    return ".".join('"{}"'.format(name.replace('"', '""')) for name in names if name)


def literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def escaped(sql: str) -> str:
    """SQL in which no colon is taken for a parameter."""
    return sql.replace(":", r"\:")
