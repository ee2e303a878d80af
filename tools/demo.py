"""A tour: detect in a photo, then calibrate, train and test on a small dataset."""

import argparse
import shlex
import sys
from pathlib import Path

import matplotlib

from mmhoi.cli import main as mmhoi
from mmhoi.data import find_dataset
from mmhoi.data.synthetic import write_dataset
from mmhoi.errors import InputError

MOST_PHOTOS = {"train": 400, "test": 200}  # minutes on a CPU, whatever the dataset's size


def run(*arguments: str | Path) -> None:
    words = list(map(str, arguments))
    print(f"\n$ mmhoi {shlex.join(words)}", flush=True)
    if status := mmhoi(words):
        sys.exit(status)


def layout_options(data_root: Path) -> list[str]:
    errors = []
    for dataset in ("jsonl", "hico", "vcoco"):
        try:
            for subset in MOST_PHOTOS:
                find_dataset(data_root, dataset, subset)
        except InputError as error:
            errors.append(str(error))
        else:
            limits = [f"{name}_dataloader.dataset.indices={n}" for name, n in MOST_PHOTOS.items()]
            vocabulary = None if dataset == "jsonl" else dataset
            return ["--cfg-options", f"dataset={dataset}", f"vocabulary={vocabulary}", *limits]
    sys.exit("\n".join(dict.fromkeys(errors)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-root", type=Path, help="a real dataset; by default one is drawn")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs", "demo"))
    args = parser.parse_args()
    if args.data_root:
        config, folder = "camlq_r50_custom", args.work_dir / "real"
        options = ["--data-root", args.data_root, *layout_options(args.data_root)]
    else:
        config, folder = "camlq_demo", args.work_dir / "drawn"
        options = ["--data-root", write_dataset(folder / "data")]

    photo = Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")
    run("detect", photo, "--out", args.work_dir / "detect")
    options = ["--work-dir", folder, *options]
    run("train", config, *options)
    run("test", config, folder / "model.pth", "--show-dir", folder / "pictures", *options)
    newest = max((folder / "pictures").rglob("*.*"), key=lambda path: path.stat().st_mtime)
    print(f"\nThe photo's interactions: {args.work_dir / 'detect'}")
    print(f"Ground truth beside prediction: {newest}")


if __name__ == "__main__":
    main()
