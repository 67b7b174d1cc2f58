"""The `dtype` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command with this process's arguments."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["dtype", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
