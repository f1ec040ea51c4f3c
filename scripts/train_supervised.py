#!/usr/bin/env python3
"""The same as `go-rl train-supervised`; see its --help."""

import sys

from go_rl.cli import main

if __name__ == "__main__":
    sys.exit(main(["train-supervised", *sys.argv[1:]]))
