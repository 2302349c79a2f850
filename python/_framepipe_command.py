"""The wheel's pipeline command. It lies outside the package, whose import would load NumPy first."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "framepipe", "_bundle", "bin", "pipeline")
    # Python ignores these signals, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
