"""Frames from a camera or a network address."""

import ssl
import threading
from collections import deque
from collections.abc import Generator
from contextlib import closing
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import av
import cv2

from roadlens.errors import MediaError
from roadlens.media.background import ahead
from roadlens.media.filters import Filters
from roadlens.media.frame import Pixels
from roadlens.media.video import CONTAINERS, Decoder, video_stream

SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")
PATIENCE = 10.0  # seconds without a byte, after which a source counts as gone
Frames = Generator[tuple[float, Pixels], None, None]


def is_address(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(SCHEMES)


def public_name(address: str) -> str:
    """The address without its user, password and query, for records and messages."""
    scheme, _, rest = address.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"


def newest(frames: Frames) -> Frames:
    """Read on another thread, and give only the newest frame each time: the rest are dropped."""
    slot: deque[tuple[float, Pixels]] = deque(maxlen=1)
    ending: list[BaseException | None] = []
    changed, stop = threading.Condition(), threading.Event()

    def read() -> None:
        failure = None
        try:
            with closing(frames):
                for frame in frames:
                    with changed:
                        slot.append(frame)
                        changed.notify()
                    if stop.is_set():
                        break
        except BaseException as error:  # it is raised again on the caller's thread
            failure = error
        with changed:
            ending.append(failure)
            changed.notify()

    reader = threading.Thread(target=read, name="roadlens-live", daemon=True)
    reader.start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: slot or ending)
                if not slot:
                    break
                frame = slot.pop()
            yield frame
    finally:
        stop.set()
        reader.join(PATIENCE)  # so that the camera is free again
    if ending[0]:
        raise ending[0]


def from_camera(number: int) -> Frames:
    """(seconds since the first frame, picture), dropping what the caller is too slow for."""

    def pictures() -> Frames:
        camera, start = cv2.VideoCapture(number), None
        try:
            while (picture := camera.read()[1]) is not None:
                start = start or monotonic()
                yield monotonic() - start, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)  # type: ignore[misc]
        finally:
            camera.release()
        cause = "it has stopped sending" if start else "it is absent, in use or not allowed"
        raise MediaError(f"camera {number}", cause)

    return newest(pictures())


def from_address(address: str) -> Frames:
    """A recording, which has a length, gives every frame. A live source drops them like a camera."""
    name = public_name(address)
    options = {
        "format_whitelist": f"{CONTAINERS},rtsp,hls,aac",
        "protocol_whitelist": "http,https,httpproxy,tcp,tls,udp,rtp,crypto",  # never a local file
        "rtsp_flags": "prefer_tcp",
        "analyzeduration": "1000000",  # microseconds of a live source that are waited for
        "tls_verify": "1",
    }
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    try:
        url = urlsplit(address).geturl()  # with the scheme in lower case
        container = av.open(url, options=options, timeout=PATIENCE)
    except av.ExitError:
        raise MediaError(name, "it does not answer") from None
    except (av.FFmpegError, ValueError) as error:  # their own text would show the password
        raise MediaError(name, getattr(error, "strerror", "it is not a valid address")) from None
    live = not container.duration
    frames = _received(container, name, live)
    return newest(frames) if live else ahead(frames)


def _received(container: Any, name: str, live: bool) -> Frames:
    """A live source is timed by our clock, since many cameras send no times of their own."""
    with container:
        stream, start = video_stream(container, name), None
        if live:
            stream.cctx.thread_type = "SLICE"  # threads that take whole frames hold some back
        decoder, rate = Decoder(stream), float(stream.guessed_rate or 25)
        for count, frame in enumerate(Filters(stream.sample_aspect_ratio).apply(decoder.frames())):
            own = count / rate if frame.video.time is None else frame.video.time
            time = monotonic() if live else own
            start = time if start is None else start
            yield time - start, frame
    hung_up = live and not isinstance(decoder.error, av.ExitError)  # which is how a live one ends
    if start is None or (decoder.error and not hung_up):
        raise MediaError(name, "it sent no picture" if start is None else "it has stopped sending")
