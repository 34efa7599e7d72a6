"""The one error that users are meant to see."""


class HumanScoreError(Exception):
    """Bad input or a state that the user can fix. The message names the file, the cause and the fix."""
