"""mmhoi test"""

import argparse

from mmhoi.cli.run_arguments import add_run_arguments, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    parser.add_argument("checkpoint", nargs="?", help="leave it out for a training-free config")
    parser.add_argument("--out", metavar="FILE", help="write the predictions as JSON Lines")
    parser.add_argument("--show-dir", metavar="DIR", help="draw ground truth beside predictions")


def run(args: argparse.Namespace) -> None:
    from mmhoi.apis.runs import test

    test(read_config(args), args.checkpoint, out=args.out, show_dir=args.show_dir)
