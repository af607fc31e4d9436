"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something the caller gave cannot be used. The message is one line: the file or argument, the cause, the fix."""
