"""Generated shots from a moving camera, and a way to run a method on frames in memory."""

import cv2
import numpy as np
from troubles import generated_backdrop

from saliflow.core.pixels import conform
from saliflow.core.video import Frame, Size, VideoInfo


def shot(frames=12, *, pan=2.0, zoom=1.0, path=None, size=(90, 160), backdrop=None, noise=2.0, seed=0):
    """Noisy, JPEG-compressed RGB frames and masks. `path(index)` is the (x, y) of a striped ball on screen."""
    height, width = size
    backdrop = generated_backdrop(seed=seed) if backdrop is None else backdrop
    rng = np.random.default_rng(seed)
    y, x = np.indices(size)
    images, masks = [], []
    for index in range(frames):
        centre = (backdrop.shape[1] / 2, backdrop.shape[0] / 2)
        view = cv2.getRotationMatrix2D(centre, 0, zoom**index)
        view[:, 2] += (width / 2 - centre[0] - pan * (index - frames / 2), height / 2 - centre[1])
        image = cv2.warpAffine(backdrop, view, (width, height), borderMode=cv2.BORDER_REFLECT).astype(float)
        mask = np.zeros(size, bool)
        if path:
            across, down = x - path(index)[0], y - path(index)[1]
            mask = np.hypot(across, down) < height / 7
            image[mask] = (40, 70, 190) + 35 * (np.sin(across / 2) * np.cos(down / 2))[mask, None]
        image = (image + rng.normal(0, noise, (*size, 1))).clip(0, 255).astype(np.uint8)
        images.append(cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 1))
        masks.append(mask)
    return np.array(images), np.array(masks)


def frames_for(method, images, fps=25, first=0):
    """The frames that `method` asks for, lazily, and the video's description."""
    info = VideoInfo(Size(*images[0].shape[:2]), fps)
    spec = method.spec(info)
    return (
        Frame(index, index / fps, conform(image, spec)) for index, image in enumerate(images, first)
    ), info


def maps_of(method, images, **timing):
    return np.array([row["saliency"] for row in method.maps(*frames_for(method, images, **timing))])


def frames_read_ahead(method, images):
    """For each map, how many later frames had been read when it came."""
    frames, info = frames_for(method, images)
    read = []
    rows = method.maps((read.append(frame.index) or frame for frame in frames), info)
    return [read[-1] - index for index, _ in enumerate(rows)]
