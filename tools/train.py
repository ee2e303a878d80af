"""The same as `mmhoi train`."""

import sys

from mmhoi.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
