class Error(RuntimeError):
    """A video could not be read. The next call works as usual."""

    __module__ = "framepipe"


class MissingFile(Error, FileNotFoundError):
    """It can be caught as either."""


class VideoWarning(UserWarning):
    """Frames were given, but the video is damaged, or they are not all that was asked for."""

    __module__ = "framepipe"
