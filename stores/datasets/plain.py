"""Users' own data: `videos/`, with `masks/` or `gaze/` laid out like it."""

from collections.abc import Iterator

from upath import UPath

from saliflow.stores.datasets.folders import contents, images_in, videos_in
from saliflow.stores.datasets.gaze import GazeCsv
from saliflow.stores.datasets.masks import MaskFolder
from saliflow.stores.datasets.model import Dataset, Labels, Video


def find(root: UPath) -> Dataset | None:
    folders = {folder.name.lower(): folder for folder in contents(root).folders}
    if "videos" not in folders or not folders.keys() & {"masks", "gaze"}:
        return None
    videos = []
    for category, name, path in videos_under(folders["videos"], ""):
        labels: dict[str, Labels] = {}
        if "masks" in folders:
            labels["masks"] = MaskFolder(folders["masks"] / category / name)
        if "gaze" in folders:
            labels["gaze"] = GazeCsv(folders["gaze"] / category / f"{name}.csv")
        videos.append(Video(name, category or "all", path, labels))
    return Dataset(root, "plain", "masks" if "masks" in folders else "gaze", videos)


def videos_under(folder: UPath, category: str) -> Iterator[tuple[str, str, UPath]]:
    """Each video's category, name and path. A folder of images is a video; any other is a category."""
    for path in videos_in(folder):
        yield category, path.stem, path
    for inner in contents(folder).folders:
        if inner.suffix == ".zarr":
            yield category, inner.stem, inner
        elif not videos_in(inner) and images_in(inner):
            yield category, inner.name, inner
        else:
            yield from videos_under(inner, f"{category}/{inner.name}".lstrip("/"))
