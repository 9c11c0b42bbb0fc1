"""The exceptions that extensions raise and catch."""

import json
from typing import Any


class SaltException(Exception):
    """The base of the others."""

    def __init__(self, message: Any = "") -> None:
        self.message = self.strerror = str(message)
        super().__init__(self.message)


class CommandExecutionError(SaltException):
    """A failure whose message is shown as it stands."""

    def __init__(self, message: Any = "", info: Any = None) -> None:
        self.error, self.info = str(message), info
        if info:
            details = json.dumps(info, indent=4, default=str)
            message = f"{self.error.rstrip('.')}. Additional info follows:\n\n{details}"
        super().__init__(message)


class CommandNotFoundError(SaltException):
    """A program is missing."""


class SaltInvocationError(SaltException, TypeError):
    """A function was given bad arguments."""


class ArgumentValueError(CommandExecutionError):
    """An argument has a bad value."""


class CheckError(CommandExecutionError):
    """A check failed."""


class InvalidConfigError(CommandExecutionError):
    """A setting is bad."""


class SaltConfigurationError(SaltException):
    """The configuration is bad."""


class SaltClientError(SaltException):
    """The master could not be asked."""


class SaltMasterError(SaltException):
    """The master failed."""


class MinionError(SaltException):
    """The minion failed."""


class SaltRunnerError(SaltException):
    """A runner failed."""


class SaltRenderError(SaltException):
    """A file could not be rendered."""


class TemplateError(SaltException):
    """A template is bad."""


class LoaderError(SaltException):
    """A module could not be loaded."""


class SaltCacheError(SaltException):
    """A cache failed."""


class FileLockError(SaltException):
    """A file could not be locked."""


class AuthenticationError(SaltException):
    """An identity was refused."""


class AuthorizationError(SaltException):
    """An action was refused."""


class TimeoutError(SaltException):
    """Something took too long."""


class SaltReqTimeoutError(SaltException):
    """A request took too long."""


class TimedProcTimeoutError(SaltException):
    """A program took too long."""


class NotImplemented(SaltException):
    """A feature is missing."""


class SaltSystemExit(SystemExit):
    """The extension gives up."""
