"""The errors that handcue raises on purpose. Each message says what to change."""


class HandcueError(Exception):
    """A fault that the user can mend. `code` is the stable name that the protocol reports."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InputError(HandcueError, ValueError):
    """A frame, option, recording or data set cannot be used as given."""


class BundleError(HandcueError):
    """A bundle is missing, damaged, too new, or could not be exported faithfully."""
