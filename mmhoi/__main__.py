import sys

from mmhoi.cli import main

sys.exit(main())
