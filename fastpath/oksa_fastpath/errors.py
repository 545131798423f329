"""The one exception that users see."""


class OksaError(Exception):
    """A fault in what the user gave us. The message says what is wrong, where, and what to do."""
