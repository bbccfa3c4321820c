"""Tiny labelled data sets with known truth, written in each layout."""

import cv2
import numpy as np

HEIGHT, WIDTH = 32, 48


def scene(frames=8, row=10):
    """A bright square crossing a dark frame: (frame, y, x) images and their masks."""
    masks = np.zeros((frames, HEIGHT, WIDTH), np.uint8)
    for index, mask in enumerate(masks):
        left = 2 + 3 * index % 36
        mask[row : row + 8, left : left + 8] = 255
    return np.where(masks, 220, 30).astype(np.uint8), masks


def write_images(folder, images, pattern="{:05d}.png", first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images, first):
        path = folder / pattern.format(number)
        path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def write_plain(root, names=("indoor/hall", "indoor/desk", "street/road"), frames=8):
    """The plain layout, with both masks and gaze. Viewers look at the square."""
    for number, name in enumerate(names):
        images, masks = scene(frames, row=2 + 9 * number % 22)
        write_images(root / "videos" / name, images)
        write_images(root / "masks" / name, masks)
        rows = [f"{index},{x},{y}" for index, mask in enumerate(masks) for y, x in np.argwhere(mask)[27:29]]
        gaze = root / "gaze" / f"{name}.csv"
        gaze.parent.mkdir(parents=True, exist_ok=True)
        gaze.write_text("\n".join(["frame,x,y", *rows]))
    return root


def write_cdnet(folder, frames=8, scored="3 8"):
    images, masks = scene(frames)
    masks[:, :2], masks[:, -1] = 85, 50
    write_images(folder / "input", images, "in{:06d}.jpg", first=1)
    write_images(folder / "groundtruth", masks, "gt{:06d}.png", first=1)
    (folder / "temporalROI.txt").write_text(scored)
    return masks


def shifted(frames, by=0):
    """A method that finds the square exactly, and then moves it `by` pixels: F is 1 - by/8."""
    return np.roll(frames[..., 0] > 128, by, axis=2)


shifted.version = "1"
