"""Where the usual downloads keep their annotations and photos."""

from pathlib import Path

from mmhoi.errors import InputError

_JSONL = {"train": ["train"], "test": ["val", "test"]}
_SUBFOLDERS = {
    "hico": ["", "hico_20160224_det", "hicodet", "hico_det", "hico"],
    "vcoco": ["", "v-coco", "vcoco"],
    "jsonl": [""],
}


def _annotation_files(dataset: str, subset: str) -> list[str]:
    """Best first: the official files hold what the official protocols need."""
    part = "trainval" if subset == "train" else "test"
    benchmark = {
        "hico": [
            f"anno_bbox.mat#{subset}",
            f"hico_20160224_det/anno_bbox.mat#{subset}",
            f"instances_{subset}2015.json",
            f"annotations/{part}_hico.json",
            f"{part}_hico.json",
        ],
        "vcoco": [
            f"data/vcoco/vcoco_{part}.json",
            f"v-coco/data/vcoco/vcoco_{part}.json",
            f"vcoco/vcoco_{part}.json",
            f"vcoco_{part}.json",
            f"annotations/{part}_vcoco.json",
            f"{part}_vcoco.json",
            f"instances_vcoco_{part}.json",
        ],
        "jsonl": [],
    }[dataset]
    return benchmark + [f"{name}.jsonl{gz}" for name in _JSONL[subset] for gz in ("", ".gz")]


def _image_folders(dataset: str, subset: str) -> list[str]:
    if dataset == "hico":
        return [f"images/{subset}2015", f"hico_20160224_det/images/{subset}2015", "images"]
    if dataset == "vcoco":  # trainval is drawn from COCO's train2014, and test from val2014
        part = "train2014" if subset == "train" else "val2014"
        parents = ("images/", "mscoco2014/", "coco/images/", "v-coco/coco/images/", "coco/", "")
        return [parent + part for parent in parents] + ["images"]
    return ["images"]


def find_dataset(data_root: str | Path, dataset: str, subset: str) -> tuple[Path, Path]:
    """The annotations to give `read_interactions`, and the folder that their file names are in.

    `anno_bbox.mat` holds both subsets, so its path ends in `#train` or `#test`.
    """
    if dataset not in _SUBFOLDERS:
        raise InputError(f"unknown dataset {dataset!r}; choose from {', '.join(_SUBFOLDERS)}")
    if subset not in _JSONL:
        raise InputError(f"unknown subset {subset!r}; choose from {', '.join(_JSONL)}")
    data_root = Path(data_root).expanduser()
    if not data_root.is_dir():
        raise InputError(f"the data root {data_root} is not a folder")
    files, folders = _annotation_files(dataset, subset), _image_folders(dataset, subset)
    for root in (data_root / name for name in _SUBFOLDERS[dataset]):
        for name in files:
            if not (root / name.partition("#")[0]).is_file():
                continue
            for folder in folders:
                if (root / folder).is_dir():
                    return root / name, root / folder
            raise InputError(f"{root} has {name} but no photos; looked for {', '.join(folders)}")
    inside = ", ".join(_SUBFOLDERS[dataset][1:])
    raise InputError(
        f"{data_root} has no {dataset} {subset} annotations; looked for "
        + ", ".join(name.partition("#")[0] for name in files)
        + (f", also inside {inside}" if inside else "")
    )
