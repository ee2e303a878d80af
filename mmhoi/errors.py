"""The error that users can act on."""


class InputError(ValueError):
    """A file, name or option is wrong. The message says which, and why."""
