"""`python -m go_rl` is `go-rl`."""

import sys

from go_rl.cli import main

if __name__ == "__main__":
    sys.exit(main())
