"""The failures that reach a user as one plain message, with no traceback."""


class StudioError(Exception):
    """A failure whose message names its cause and is fit to show as it is."""


class InputError(StudioError, ValueError):
    """A setting, name or file that cannot be used."""


class LedgerError(StudioError):
    """The ledger is damaged or cannot be written, so nothing new is revealed."""
