"""What an export may raise."""


class ExportError(Exception):
    """The module cannot be written as a model file that gives its answers."""


class ExportWarning(UserWarning):
    """The file was written, but takes fewer shapes than the module does."""


class UnsupportedError(ExportError):
    """One node cannot be written. The text says what it would need."""
