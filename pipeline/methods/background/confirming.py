"""What their outlines add to the verdict on tracks: which are light, which came from nowhere, which may stay."""

import numpy as np

from saliflow.core.video import Bools, Floats, Size
from saliflow.pipeline.methods.background.options import Options
from saliflow.pipeline.methods.background.outlines import Outlines
from saliflow.pipeline.methods.background.pacing import PacedView

_SUDDEN_SHARE, _LARGE_SHARE = 0.005, 0.01  # of the frame's area
_SUDDEN_EVIDENCE_LEVELS, _SUDDEN_FAINT_EVIDENCE_LEVELS = 2.5, 3.75
_SLIGHT_EVIDENCE_LEVELS = 2.4
_ARRIVAL_MEMORY_SECONDS, _RECENT_ARRIVALS = 2.0, 0.5
_LIGHT_RATE, LIGHT_SHARE = 0.3, 0.3
"""A track is light while it has looked so in this share of its last few frames."""
_THICK_OWN_SHARE, _THIN_OWN_SHARE = 0.2, 0.6  # of an outline
# How long these may keep still: what merely changed, what may yet prove to creep, and an object with a poor outline.
_SWITCHED_LINGER_SECONDS, _CANDIDATE_LINGER_SECONDS, _DOUBTFUL_LINGER_SECONDS = 0.1, 2.0, 0.5
_SPECK_SECONDS = 2.0
_PAUSE_SHARE, _LONGEST_PAUSE_SECONDS = 0.2, 5.0  # a share of its age


def _faint(records: Floats) -> Bools:
    """Found mostly in solitude, where the tolerance is low and shade is not forgiven."""
    return 2 * records["solitude"] > records["area"]


def _outlined(outlines: Outlines) -> Bools:
    """A clock's digit and a shifted edge are thin, and have edges in the background image too."""
    return outlines.own_share > np.where(outlines.thick, _THICK_OWN_SHARE, _THIN_OWN_SHARE)


class Vetting:
    """Works on `records`, the tracks of a frame, which their evidence and movement have already judged."""

    def __init__(self, size: Size, options: Options) -> None:
        self._area, self._options = size.area, options
        self._arrivals, self._last_arrival = 0.0, -np.inf

    def has_news(self, records: Floats) -> bool:
        return bool(np.count_nonzero(self._sudden(records) | records["just_confirmed"]))

    def has_settled(self, records: Floats) -> bool:
        """Whether any region is more than a passing speck."""
        return bool(np.count_nonzero(records["parent"]))

    def judge(
        self, records: Floats, outlines: Outlines, view: PacedView, *, first: bool, shaken: bool
    ) -> None:
        """Confirm and reject. The frame may be the `first` of its shot, and the camera may have been `shaken`."""
        records["solid"] = outlines.solid & outlines.thick
        rejected = records["just_confirmed"] & self._unproven(records, outlines, shaken=shaken)
        self._admit_sudden(records, view.clock, first=first)
        if self._options.uses("light-rejection"):
            # Background that was put back a little out of place looks transparent too.
            light = outlines.soft | (outlines.transparent & (shaken | _faint(records) & outlines.darker))
            records["light"] += _LIGHT_RATE * (light - records["light"])
            rejected |= light | (records["light"] > LIGHT_SHARE)
        if self._options.uses("confirmation"):
            records["confirmed"] &= ~rejected
            records["score"] *= ~rejected
        else:
            records["confirmed"][1:] = True
        records["moved"] |= records["confirmed"]

    def covering(self, records: Floats) -> Bools:
        """The regions behind which the background cannot be seen, so that nothing is learned there."""
        return records["confirmed"] | (records["solid"] & (records["light"] < LIGHT_SHARE))

    def expired(self, records: Floats, outlines: Outlines, *, shaken: bool) -> Bools:
        """The regions that have kept still for long enough to become background."""
        plausible, large = outlines.plausible, records["area"] > _LARGE_SHARE * self._area
        lasting = records["moved"] & (outlines.solid | (records["travelled"] & plausible) | large)
        switched = records["abrupt"] & ~records["moved"] & ~_outlined(outlines)
        candidate = np.where(switched, _SWITCHED_LINGER_SECONDS, _CANDIDATE_LINGER_SECONDS)
        # What has kept creeping for long may pause for longer. Half of its outline is its own, unlike a ghost's.
        pause = np.minimum(_PAUSE_SHARE * records["age_seconds"], _LONGEST_PAUSE_SECONDS)
        doubtful = _DOUBTFUL_LINGER_SECONDS + pause * (outlines.own_share > -_THICK_OWN_SHARE)
        briefly = np.where(records["confirmed"], doubtful, candidate)
        # Under shake a flaw in the model never looks still, but it gets nowhere and has no outline of its own.
        # A pebble that the model lacks does have one, so a speck gets only a while to go somewhere.
        excused = plausible & outlines.thick | _outlined(outlines) & (
            records["confirmed_seconds"] < _SPECK_SECONDS
        )
        flawed = records["confirmed"] & ~records["travelled"] & ~excused & shaken
        return flawed | (records["still_seconds"] > np.where(lasting, self._options.linger_seconds, briefly))

    def _unproven(self, records: Floats, outlines: Outlines, *, shaken: bool) -> Bools:
        """What is faint, or was never seen to move, must make up for that with an outline of its own."""
        thick, travelled = outlines.thick, records["travelled"]
        weak = _faint(records) & ~(outlines.solid | travelled & thick & (not shaken))
        outlined = _outlined(outlines)
        # Swaying leaves, and shake that is not undone exactly, leave slivers along edges and weak patches.
        sliver = ~(thick | travelled | outlined)
        slight = records["evidence"] < _SLIGHT_EVIDENCE_LEVELS * records["area"]
        misplaced = sliver | slight if shaken else sliver & slight
        return weak | misplaced | ~(records["moved"] | outlined)

    def _admit_sudden(self, records: Floats, now: float, *, first: bool) -> None:
        """Objects are there from the first frame. In a time-lapse played fast they appear again and again."""
        sudden = self._sudden(records) & records["solid"]
        if not np.count_nonzero(sudden):
            return
        earlier = self._arrivals * np.exp((self._last_arrival - now) / _ARRIVAL_MEMORY_SECONDS)
        if first or earlier > _RECENT_ARRIVALS:
            extra = (_SUDDEN_FAINT_EVIDENCE_LEVELS - _SUDDEN_EVIDENCE_LEVELS) * records["solitude"]
            records["confirmed"] |= sudden & (
                records["evidence"] > _SUDDEN_EVIDENCE_LEVELS * records["area"] + extra
            )
        self._arrivals, self._last_arrival = earlier + 1, now

    def _sudden(self, records: Floats) -> Bools:
        return records["new"] & ~records["moved"] & (records["area"] > _SUDDEN_SHARE * self._area)
