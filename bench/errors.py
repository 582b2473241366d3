"""The ways in which a measurement does not happen."""


class AbsentError(Exception):
    """Data or a peer is not on this machine. The run says so and goes on."""


class FailedError(Exception):
    """A command failed or its output is unusable. The run goes on, and exits non-zero."""


class TimedOutError(Exception):
    """A command was stopped at its time limit. That is a missed target, and the run goes on."""
