"""Write a host's names into SQL, for the statements that can take no parameters."""


def quoted(*names: str | None) -> str:
    """An identifier, after its schema if it has one."""
    return ".".join('"{}"'.format(name.replace('"', '""')) for name in names if name)


def literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))
