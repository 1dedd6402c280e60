"""Exceptions whose messages are shown to the user."""


class LabError(ValueError):
    """An error that the user can correct. Its message names the cause and is shown verbatim."""


class FileWriteError(LabError):
    def __init__(self, file_name: str, reason: str) -> None:
        super().__init__(file_name, reason)
        self.file_name, self.reason = file_name, reason

    def __str__(self) -> str:
        return f"Could not write {self.file_name}: {self.reason}."


class FileUnavailableError(LabError):
    """A file could not be read but may be intact, so it must not be quarantined or deleted."""
