"""Errors of the service layer."""

from aecore.errors import LabError


class RunNotFoundError(LabError):
    def __init__(self, message: str = "That run no longer exists.") -> None:
        super().__init__(message)


class QuotaExceededError(LabError):
    """The request is valid, and can succeed once resources are free."""


class TooLargeError(LabError):
    """The request exceeds a quota on its own, so waiting cannot help."""
