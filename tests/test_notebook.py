"""The Python API as a notebook uses it, with live sources served on loopback."""

import io
import json
import socket
import socketserver
import struct
import threading
import time
from fractions import Fraction
from http.server import BaseHTTPRequestHandler

import av
import cv2
import numpy as np
import pytest
from helpers import ROOT, distance, on_loopback, quadrants, write_clip
from PIL import Image

from roadlens import Lens, MediaError, RoadLensError
from roadlens.media import live

GREYS = [np.full((48, 64, 3), 4 * number, np.uint8) for number in range(60)]


@pytest.fixture
def bare(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Lens(None, None, None)


def test_bytes_files_lists_and_bgr_give_one_answer(lens, photo, picture):
    expected = lens(picture).to_dict()
    with photo.open("rb") as file:
        scenes = lens([photo.read_bytes(), file, picture[:, :, ::-1]], bgr=True)
    assert [scene.to_dict() for scene in scenes] == [expected] * 3 and lens([]) == []


def test_a_scene_gives_arrays_and_shows_itself(lens, bare, picture):
    scene, empty = lens(picture), bare(picture)
    assert scene.boxes.tolist() == [list(sign.box) for sign in scene.signs] != []
    assert scene.scores.tolist() == [sign.score for sign in scene.signs]
    x1, y1, x2, y2 = scene.boxes[0]
    assert np.array_equal(scene.crops[0], picture[y1:y2, x1:x2])
    assert (empty.boxes.shape, empty.scores.shape, empty.crops) == ((0, 4), (0,), [])
    assert Image.open(io.BytesIO(scene._repr_jpeg_()), formats=["JPEG"]).size == (960, 600)


def test_what_it_cannot_take_is_a_roadlens_error(bare, photo):
    with photo.open() as text, photo.open("rb") as closed:
        closed.close()
        for source in (None, 2.5, -1, True, {"a": 1}, b"no", [[1]], text, closed, "a\0b", print):
            with pytest.raises(RoadLensError):
                bare(source)
            with pytest.raises(RoadLensError):
                list(bare.stream(source))
    for fps in (0, "fast", float("nan")):
        with pytest.raises(RoadLensError, match="frame rate"):
            list(bare.stream(GREYS, fps))
    with pytest.raises(RoadLensError, match="a stream is"):
        list(bare.stream(GREYS[0]))
    for options in ({"min_score": "high"}, {"detector": 5}):
        with pytest.raises(RoadLensError):
            Lens(**options)


def test_an_iterator_is_tracked_and_never_read_ahead(lens, picture):
    asked = []

    def frames():
        for number in range(3):
            asked.append(number)
            yield np.roll(picture, 4 * number, 1)[:, :, ::-1]

    for number, scene in enumerate(lens.stream(frames(), fps=10, bgr=True)):
        assert (scene.time, asked[-1]) == (number / 10, number)
        assert sorted(sign["track"] for sign in scene.to_dict()["signs"]) == [1, 2]


def test_frames_may_change_size_and_fps_thins_a_file(bare, tmp_path):
    assert [scene.width for scene in bare.stream([quadrants(), quadrants(30, 40)])] == [64, 30]
    times = [scene.time for scene in bare.stream(write_clip(tmp_path / "a.mp4", GREYS[:20]), 2)]
    assert times == [0, 0.5, 1, 1.5]


def assert_keeps_up(stream, sent):
    """A reader that waits until all has been sent then gets the last frames, not the second."""
    shown = []
    for scene in stream:
        assert sent.wait(60)
        shown.append(scene.picture.mean() / 4)
        time.sleep(0.2)
    assert len(shown) < 20 and shown[-1] == pytest.approx(59, abs=1)


def test_a_camera_drops_frames_and_is_released(bare, monkeypatch):
    released = threading.Event()

    class Camera:
        def __init__(self, number):
            self.frames = iter([quadrants()[:, :, ::-1].copy()] * 40 * (number == 1))

        def read(self):
            frame = next(self.frames, None)
            return frame is not None, frame

        release = released.set

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    stream = bare.stream(1)
    scene = next(stream)
    assert scene.source == "camera 1" and np.array_equal(scene.picture, quadrants())
    assert released.wait(60)
    with pytest.raises(MediaError, match="stopped sending"):
        next(stream), next(stream)
    with pytest.raises(MediaError, match="camera 0: it is absent"):
        next(bare.stream(0))


def test_http_cameras_recordings_and_refusals(bare, tmp_path, monkeypatch):
    sent, done = threading.Event(), threading.Event()
    recording = write_clip(
        tmp_path / "a.mp4", [quadrants()] * 30, options={"movflags": "faststart"}
    )
    local = write_clip(tmp_path / "local.ts", GREYS[:5])
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{local}\n#EXT-X-ENDLIST\n"
    files = {"/a.mp4": recording.read_bytes(), "/a.m3u8": playlist.encode()}

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/mute":
                done.wait(60)
                return
            self.send_response(200 if self.path in (*files, "/live") else 404)
            if self.path != "/live":
                self.send_header("Content-Length", str(len(files.get(self.path, b""))))
                self.end_headers()
                self.wfile.write(files.get(self.path, b""))
                return
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for picture in GREYS:
                jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
            self.wfile.write(b"--frame--\r\n")
            sent.set()

    with on_loopback(Camera) as address:
        assert_keeps_up(bare.stream(f"{address}/live"), sent)
        secret = address.replace("//", "//me:secret@")
        scenes = list(bare.stream(f"{secret}/a.mp4"))
        assert [scene.time for scene in scenes] == pytest.approx(np.arange(30) / 10)
        assert scenes[0].source == f"{address}/a.mp4"
        assert distance(scenes[0].picture, quadrants()) < 7
        for path in ("gone?key=secret", "a.m3u8"):
            with pytest.raises(MediaError) as refusal:
                list(bare.stream(f"{secret}/{path}"))
            assert "secret" not in str(refusal.value)
        monkeypatch.setattr(live, "PATIENCE", 0.3)
        with pytest.raises(MediaError, match="does not answer"):
            list(bare.stream(f"{address}/mute"))
        done.set()


def rtp_packets():
    """The grey frames as H.264, one unit to a packet (RFC 6184)."""
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 64, 48, "yuv420p", Fraction(1, 25)
    codec.options, codec.thread_count, count = {"tune": "zerolatency", "qp": "10"}, 1, 0
    for number, picture in enumerate(GREYS):
        (packet,) = codec.encode(av.VideoFrame.from_ndarray(picture, "rgb24"))
        for unit in bytes(packet).split(b"\0\0\1")[1:]:
            count += 1
            yield struct.pack(">BBHII", 0x80, 96, count, 3600 * number, 1) + unit.rstrip(b"\0")


def test_an_rtsp_camera(bare):
    sent = threading.Event()
    described = (
        "v=0\r\nc=IN IP4 127.0.0.1\r\nm=video 0 RTP/AVP 96\r\n"
        "a=rtpmap:96 H264/90000\r\na=control:video\r\n"
    )

    class Camera(socketserver.StreamRequestHandler):
        def handle(self):
            method = None
            while method != "PLAY":
                request, *lines = iter(lambda: self.rfile.readline().decode().strip(), "")
                method, number = request.split()[0], dict(x.split(": ", 1) for x in lines)["CSeq"]
                body = described * (method == "DESCRIBE")
                head = f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\nContent-Length: {len(body)}\r\n"
                head += "Session: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1\r\n" * (
                    method == "SETUP"
                )
                self.wfile.write(f"{head}\r\n{body}".encode())
            for packet in rtp_packets():
                self.wfile.write(b"$\0" + struct.pack(">H", len(packet)) + packet)
            self.request.shutdown(socket.SHUT_WR)
            sent.set()
            self.rfile.read()

    with socketserver.TCPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert_keeps_up(bare.stream(f"rtsp://127.0.0.1:{server.server_address[1]}/cam"), sent)


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells, names = json.loads((ROOT / "examples/tour.ipynb").read_bytes())["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["scene"]._repr_jpeg_() and "Speed limit 80" in names["passed"].values()
