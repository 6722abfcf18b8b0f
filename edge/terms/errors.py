"""The root of every error that a user can put right."""


class TilegateError(Exception):
    """Its message names the cause and the remedy. The command prints it without a traceback."""
