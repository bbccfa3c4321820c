"""`auto`: `background` while the camera is mounted, `flow` while it roams."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import ClassVar

from saliflow.core.method import Context, Row, Variable
from saliflow.core.video import Frame, VideoInfo
from saliflow.pipeline.methods.background import Background
from saliflow.pipeline.methods.flow import Flow

MODELS = ("background", "flow")
_AHEAD_SECONDS, _AHEAD_FRAMES = 5, 150


class Auto(Background):
    """Measures how the camera moves, and uses `background` or `flow` for each stretch. 128 is the decision level."""

    name: ClassVar[str] = "auto"

    def variables(self, info: VideoInfo) -> dict[str, Variable]:
        flags = {"flag_values": list(range(len(MODELS))), "flag_meanings": " ".join(MODELS)}
        return super().variables(info) | {
            "model": Variable("uint8", "the model that made the map", attrs=flags)
        }

    def context(self, info: VideoInfo) -> Context:
        fixed, moving = super().context(info), Flow(causal=self.causal).context(info)
        ahead = self._ahead(info) + max(fixed.look_ahead, moving.look_ahead)
        return Context(fixed.period, max(fixed.warm_up, moving.warm_up), ahead)

    def maps(self, frames: Iterator[Frame], info: VideoInfo) -> Iterator[Row]:
        from saliflow.pipeline.camera.roaming import flag_roaming
        from saliflow.pipeline.camera.tracking import track_camera

        flagged = flag_roaming(track_camera(frames), ahead=self._ahead(info), fps=info.fps)
        for roaming, stretch in groupby(flagged, key=itemgetter(1)):
            views = (view for view, _ in stretch)
            if roaming:
                rows = Flow(causal=self.causal).maps((view.frame for view in views), info)
            else:
                rows = self.maps_of_views(views, info)
            yield from ({**row, "model": int(roaming)} for row in rows)

    def _ahead(self, info: VideoInfo) -> int:
        return 0 if self.causal else min(round(_AHEAD_SECONDS * info.fps), _AHEAD_FRAMES)
