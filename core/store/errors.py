"""The store's own error."""

from handcue.errors import HandcueError


class StoreError(HandcueError):
    """The database cannot be reached, is damaged, or was written by a newer handcue."""
