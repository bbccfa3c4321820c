"""Timing shared by the benchmarks: contenders take turns, so that a busy machine slows them alike."""

import time

import cv2
from threadpoolctl import threadpool_limits


def best_times(contenders, *, rounds=3, clock=time.process_time):
    """The least seconds that each callable of the mapping took, after one untimed call."""
    best = dict.fromkeys(contenders, float("inf"))
    for call in contenders.values():
        call()
    for _ in range(rounds):
        for name, call in contenders.items():
            start = clock()
            call()
            best[name] = min(best[name], clock() - start)
    return best


def cpu_ratio(label, ours, peer, *, frames, target=None, rounds=3):
    """Print and return the ratio of our CPU time to the peer's, both on one thread."""
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        best = best_times({"ours": ours, "peer": peer}, rounds=rounds)
    ratio = best["ours"] / best["peer"]
    each = {name: f"{1000 * seconds / frames:.3f} ms" for name, seconds in best.items()}
    aim = "" if target is None else f" (target {target:g}: {'met' if ratio <= target else 'MISSED'})"
    print(f"{label}: {each['ours']} against {each['peer']} a frame, ratio {ratio:.3f}{aim}")
    return ratio


def mog2(frames):
    """OpenCV's MOG2 with its defaults."""
    subtractor = cv2.createBackgroundSubtractorMOG2()
    for frame in frames:
        subtractor.apply(frame)


def farneback(gray_frames):
    """OpenCV's Farneback flow alone: 3 levels, a window of 15 and 3 iterations."""
    for index in range(1, len(gray_frames)):
        cv2.calcOpticalFlowFarneback(
            gray_frames[index - 1], gray_frames[index], None, 0.5, 3, 15, 3, 5, 1.2, 0
        )
