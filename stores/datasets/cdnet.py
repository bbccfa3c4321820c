"""CDnet 2014, and SBI, which has its layout without the categories."""

from collections.abc import Iterator

from upath import UPath

from saliflow.stores.datasets.folders import contents
from saliflow.stores.datasets.masks import MaskFolder
from saliflow.stores.datasets.model import Dataset, Video


def find(root: UPath) -> Dataset | None:
    """`root` may hold categories, be a category or be one video."""
    videos = list(videos_under(root, depth=2))
    labelled = any((video.path.parent / "groundtruth").is_dir() for video in videos)
    return Dataset(root, "CDnet", "cdnet", videos) if labelled else None


def videos_under(folder: UPath, depth: int) -> Iterator[Video]:
    inner = contents(folder).folders
    if {"input", "groundtruth"} & {each.name for each in inner}:
        masks = MaskFolder(folder / "groundtruth", coded=True, scored_range=folder / "temporalROI.txt")
        yield Video(folder.name, folder.parent.name, folder / "input", {"masks": masks})
    elif depth:
        for each in inner:
            yield from videos_under(each, depth - 1)
