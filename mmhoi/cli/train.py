"""mmhoi train"""

import argparse

from mmhoi.cli.run_arguments import add_run_arguments, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    parser.add_argument("--amp", action="store_true", help="train in mixed precision")
    parser.add_argument(
        "--auto-scale-lr", action="store_true", help="scale the learning rate to the batch size"
    )
    parser.add_argument(
        "--resume",
        nargs="?",
        const=True,
        metavar="CHECKPOINT",
        help="continue from the work dir's last checkpoint, or from this one",
    )


def run(args: argparse.Namespace) -> None:
    from mmhoi.apis.runs import train

    train(read_config(args), amp=args.amp, auto_scale_lr=args.auto_scale_lr, resume=args.resume)
