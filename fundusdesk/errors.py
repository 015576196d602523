"""Failures that a user can act on."""


class UserError(Exception):
    """A failure whose message is fit to show as it is: one line, in plain words."""


def explain(error: BaseException) -> str:
    """The cause of a failure, without an errno or a repeated path."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).strip().partition("\n")[0] or type(error).__name__
