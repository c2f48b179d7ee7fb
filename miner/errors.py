"""Expected failures. Each message says where, what, and what to do next."""


class TrigmineError(Exception):
    """A wrong call or unusable input; the command line prints it and exits with 2."""


class LogError(TrigmineError):
    """A log that cannot be read."""


class NoLogsError(LogError):
    """There is no log file at the place named."""


class UnreadableError(Exception):
    """Why one file cannot be read, and the next step. The other files are still read."""
