"""Media as a person sees or hears it."""

import socket
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

import semae
from media_files import SIMPLE, picture, pitch_and_level, thumbnails, tone, write_clip

PICTURE = picture(0)
GREY = PICTURE.convert("L")


def seen(item):
    return semae.read({"x": [item]}, encoders={"x": thumbnails}).views["x"][0]


def heard(item):
    return semae.read({"x": [item]}, encoders={"x": pitch_and_level}).views["x"][0]


def turned():
    image = PICTURE.rotate(90, expand=True)
    image.getexif()[0x0112] = 6
    return image, {"exif": image.getexif()}


def see_through():
    image = Image.new("RGBA", PICTURE.size)
    image.paste(PICTURE.crop((0, 0, 20, 24)))
    return image, {}


HALF_WHITE = Image.new("RGB", PICTURE.size, "white")
HALF_WHITE.paste(PICTURE.crop((0, 0, 20, 24)))
SAVED_AS = {
    "turned.jpg": (turned(), PICTURE),
    "alpha.png": (see_through(), HALF_WHITE),
    "palette.gif": ((PICTURE.quantize(), {}), PICTURE),
    "deep.png": ((Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257), {}), GREY),
    "deep.tiff": ((Image.fromarray(np.asarray(GREY).astype(np.float32) / 255), {}), GREY),
    "print.JPG": ((PICTURE.convert("CMYK"), {}), PICTURE),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_pictures(name):
    (image, options), looks = SAVED_AS[name]
    image.save(name, **options)
    for item in (name, Path(name), Image.open(name), Path(name).read_bytes()):
        np.testing.assert_allclose(seen(item), thumbnails([looks.convert("RGB")])[0], atol=4)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_sounds(rate, channels, dtype):
    samples = np.column_stack([tone(440, rate)] * channels) * (32_768 if dtype == np.int16 else 1)
    wavfile.write("x.wav", rate, samples := samples.astype(dtype))
    for item in ("x.wav", (samples, rate), {"array": samples.T, "sampling_rate": rate}):
        np.testing.assert_allclose(heard(item), [440, 500 / 2**0.5], rtol=0.01)


def test_a_video_is_its_frames_and_its_sound_which_may_be_silence():
    frames = [Image.new("RGB", (48, 32), (level, 0, 255 - level)) for level in range(0, 250)]
    clips = [write_clip("a.mp4", frames, hertz=500, per_second=2), write_clip("b.mp4", frames[:3])]
    views = semae.read({"clip": clips}, encoders={"image": thumbnails, "audio": pitch_and_level}).views
    np.testing.assert_allclose(views["clip_frames"][:, :3], [[125, 0, 130], [1, 0, 254]], atol=4)
    assert (views["clip_sound"][0, 0], views["clip_sound"][1, 1]) == (pytest.approx(500, abs=3), 0)


def test_a_video_is_seen_upright():
    upright = picture(1, (48, 32))
    clip = write_clip("a.mp4", [upright.rotate(-90, expand=True)] * 2, rotation=90)
    frames = semae.read({"clip": [clip]}, modalities="clip_frames", encoders=SIMPLE).views["clip_frames"]
    np.testing.assert_allclose(frames, thumbnails([upright]), atol=6)


def test_what_is_too_large_is_refused_before_anything_is_encoded():
    def never(_):
        raise AssertionError

    Image.new("1", (10_000, 9000)).save("huge.png")
    PICTURE.save("fine.png")
    wavfile.write("long.wav", 100, np.zeros(100 * 1801, dtype=np.int16))
    for cells, message in (
        (["fine.png", "huge.png"], "10000 x 9000 pixels"),
        (["long.wav"], "30 minutes"),
        (["a short text", "word " * 50_000], "249,999 characters"),
    ):
        with pytest.raises(semae.SemaeError, match=message):
            semae.read({"x": cells}, encoders={"x": never})


def test_nothing_is_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp4"
        Path("list.mp4").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
        with pytest.raises(semae.SemaeError, match=r"(?s)2 of its cells.*URLs are never fetched.*list\.mp4"):
            semae.read({"x": [url, "list.mp4"]}, modalities="x_frames", encoders=SIMPLE)
        with pytest.raises(BlockingIOError):
            server.accept()
