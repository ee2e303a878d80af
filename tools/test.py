"""The same as `mmhoi test`."""

import sys

from mmhoi.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
