"""Generated pictures, sounds and clips, and encoders that are simple enough to reason about."""

from pathlib import Path

import av
import numpy as np
from PIL import Image


def picture(seed, size=(40, 24)):
    """Smooth, so that it survives compression."""
    colours = np.random.default_rng(seed).integers(256, size=(2, 3, 3), dtype=np.uint8)
    return Image.fromarray(colours).resize(size, Image.Resampling.BILINEAR)


def pictures(count, folder="photos", first=0):
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [f"{folder}/{seed}.png" for seed in range(first, first + count)]
    for seed, path in enumerate(paths, first):
        picture(seed).save(path)
    return paths


def tone(hertz, rate=16_000, seconds=0.5):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(int(rate * seconds)) / rate, dtype=np.float32)


def write_clip(path, frames, hertz=None, per_second=10, rotation=0):
    with av.open(path, "w") as clip:
        video = clip.add_stream("mpeg4", rate=per_second, options={"qmax": "2"})
        video.codec_context.width, video.codec_context.height = frames[0].size
        video.set_display_rotation(rotation)
        audio = clip.add_stream("aac", rate=16_000, layout="mono") if hertz else None
        for frame in [*map(av.VideoFrame.from_image, frames), None]:
            clip.mux(video.encode(frame))
        if audio:
            sound = av.AudioFrame.from_ndarray(tone(hertz)[None], format="fltp", layout="mono")
            sound.sample_rate = 16_000
            clip.mux([*audio.encode(sound), *audio.encode(None)])
    return path


def thumbnails(images):
    return [np.ravel(image.resize((3, 2), Image.Resampling.BOX)) for image in images]


def pitch_and_level(sounds):
    return [(np.abs(np.fft.rfft(one)).argmax() * 16_000 / len(one), 1000 * one.std()) for one in sounds]


def letters(texts):
    return [[text.count(letter) for letter in "aeioustn"] for text in texts]


SIMPLE = {"image": thumbnails, "audio": pitch_and_level, "text": letters}
