"""Why a call failed."""


class Error(Exception):
    """The base of the client's errors. Its text names the cause and the next step."""


class InvalidArgument(Error, ValueError):
    """An argument or an option is wrong."""


class NotFound(Error, LookupError):
    """There is no such service, function, snapshot, path, probe or recording."""


class Denied(Error):
    """The token is missing, unknown or revoked, or lacks the role."""


class Unavailable(Error, ConnectionError):
    """The collector cannot be reached, or went away before its answer was whole."""


class Timeout(Error, TimeoutError):
    """The collector gave no answer within the client's timeout."""
