"""A clip's sound as stereo at one rate, in step with its frames."""

from collections.abc import Generator, Iterator
from fractions import Fraction

import av
import numpy as np

from roadlens.media.clock import Clock
from roadlens.media.video import Clip, Decoder, default_stream, open_container

SAMPLE_RATE = 48_000
JITTER = SAMPLE_RATE // 25  # samples by which timestamps may be off before the sound is moved


def _pieces(clip: Clip) -> Iterator[tuple[float, np.ndarray]]:
    """(seconds from the first picture, 2 x N samples). The format may change along the way."""
    with open_container(clip.path) as source:
        streams = [stream for stream in source.streams.audio if stream.cctx]
        clock, known = Clock(clip.parts), None
        for frame in Decoder(default_stream(streams)).frames() if streams else ():
            if known != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
                known, resampler = kind, av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
            time = clock.place(frame.time, frame.samples / frame.sample_rate) - clip.start
            frame.pts = None
            for stereo in resampler.resample(frame):
                yield time, stereo.to_ndarray()


def _unbroken(pieces: Iterator[tuple[float, np.ndarray]]) -> Iterator[np.ndarray]:
    """Gaps are filled with silence, a little at a time, and what overlaps is dropped."""
    written = 0
    for time, samples in pieces:
        gap = round(time * SAMPLE_RATE) - written
        if written and abs(gap) <= JITTER:
            gap = 0
        for left in range(gap, 0, -JITTER):
            yield np.zeros((2, min(left, JITTER)), np.float32)
        if (kept := samples[:, max(0, -gap) :]).size:
            yield np.ascontiguousarray(kept)
        written += max(0, gap) + kept.shape[1]


def sound(clip: Clip) -> Generator[av.AudioFrame, None, None]:
    """Call it once the clip has given its first frame. It ends early at sound that is unusable."""
    written = 0
    try:
        for samples in _unbroken(_pieces(clip)):
            frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
            frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            frame.pts, written = written, written + frame.samples
            yield frame
    except av.FFmpegError:
        clip.cut_off = True
