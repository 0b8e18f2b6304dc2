"""The `handcue` command."""
