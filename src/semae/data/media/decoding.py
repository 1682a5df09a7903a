"""Files, bytes and objects as a person sees or hears them."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageOps

from semae.data.media.items import SizeLimitError, Waveform

MOST_PIXELS, MOST_SECONDS = 80_000_000, 1800
# Other formats can run a program, as PostScript does, or point at other files and at URLs, as playlists do.
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
CLIP_FORMATS = {
    "format_whitelist": "wav,w64,aiff,flac,ogg,mp3,aac,mov,matroska,avi",
    "protocol_whitelist": "file",
}
SEEK_SECONDS = 5


def as_file(item: Any) -> Any:
    return io.BytesIO(item) if isinstance(item, bytes) else item


def check_pixels(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise SizeLimitError(f"it has {width} x {height} pixels; the limit is {MOST_PIXELS:,}")


def check_seconds(seconds: float) -> None:
    if seconds > MOST_SECONDS:
        raise SizeLimitError(f"it is longer than the limit of {MOST_SECONDS // 60} minutes")


@contextmanager
def opened_picture(item: Any) -> Iterator[Image.Image]:
    """Only its header has been read."""
    if isinstance(item, Image.Image):
        check_pixels(*item.size)
        yield item
        return
    try:
        image = Image.open(as_file(item), formats=PICTURE_FORMATS)
    except Image.DecompressionBombError:
        raise SizeLimitError(f"it has more pixels than the limit of {MOST_PIXELS:,}") from None
    except Image.UnidentifiedImageError:
        raise ValueError(f"it is no {', '.join(PICTURE_FORMATS)} image") from None
    with image:
        check_pixels(*image.size)
        yield image


@contextmanager
def opened_clip(item: Any) -> Iterator[Any]:
    with av.open(
        as_file(str(item) if isinstance(item, Path) else item), container_options=CLIP_FORMATS
    ) as clip:
        check_seconds((clip.duration or 0) / av.time_base)
        for stream in clip.streams.video:
            check_pixels(stream.codec_context.width, stream.codec_context.height)
        yield clip


def check_header(item: Any, source: str) -> None:
    if isinstance(item, Waveform):
        check_seconds(item.samples.shape[-1] / item.rate)
        return
    # Pillow warns of a size that is refused anyway.
    with (
        warnings.catch_warnings(action="ignore"),
        (opened_picture if source == "image" else opened_clip)(item),
    ):
        pass


def source_of(content: bytes) -> str | None:
    """What bytes without a name are."""
    for source, opened in (("image", opened_picture), ("clip", opened_clip)):
        try:
            with opened(content) as found:
                return source if source == "image" else "video" if moving_streams(found) else "audio"
        except ValueError, OSError, av.FFmpegError:
            continue
    return None


def picture(item: Any, settings: dict[str, Any]) -> Image.Image:
    with opened_picture(item) as image:
        if "side" in settings and image is not item:  # a large JPEG can skip detail that would be lost anyway
            image.draft(None, (3 * settings["side"],) * 2)
        return fitted(in_colour(ImageOps.exif_transpose(image)), settings)


def in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        white = 65_535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        image = Image.fromarray(
            (values * (255 / max(white, float(values.max())))).clip(0, 255).round().astype(np.uint8)
        )
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def fitted(image: Image.Image, settings: dict[str, Any]) -> Image.Image:
    """Without `crop` the whole picture is squeezed into the square, since a fault may lie at its edge."""
    if "side" not in settings:
        return image
    box = None
    if settings["crop"]:
        (x, y), half = np.array(image.size) / 2, settings["crop"] * min(image.size) / 2
        box = (x - half, y - half, x + half, y + half)
    return image.resize((settings["side"],) * 2, Image.Resampling.BICUBIC, box)


def moving_streams(clip: Any) -> list[Any]:
    return [one for one in clip.streams.video if not one.disposition & av.stream.Disposition.attached_pic]


def frames(item: Any, settings: dict[str, Any]) -> list[Image.Image]:
    """Evenly spaced in time, and upright."""
    with opened_clip(item) as clip:
        if not (streams := moving_streams(clip)):
            raise ValueError("it has no picture")
        tick = streams[0].time_base
        times = sorted(packet.pts for packet in clip.demux(streams[0]) if packet.pts is not None)
    if not times:
        raise ValueError("it has no frames")
    check_seconds((times[-1] - times[0]) * tick)
    count = min(settings["frames"], len(times))
    wanted = [times[int((number + 0.5) * len(times) / count)] for number in range(count)]
    with opened_clip(item) as clip:
        stream, found, now = moving_streams(clip)[0], [], times[0]
        decoded = clip.decode(stream)
        for time in wanted:
            if (time - now) * tick > SEEK_SECONDS:
                clip.seek(time, stream=stream)
                decoded = clip.decode(stream)
            if frame := next((one for one in decoded if (one.pts or 0) >= time), None):
                found.append(fitted(frame.to_image().rotate(frame.rotation, expand=True), settings))
            now = time
    if not found:
        raise ValueError("its frames cannot be decoded")
    return found


def sound(item: Any, rate: int, may_be_mute: bool) -> np.ndarray:
    """The mean of the channels. A video without a sound track is silent."""
    if isinstance(item, Waveform):
        frame = av.AudioFrame.from_ndarray(item.samples[None], format="fltp", layout="mono")
        frame.sample_rate = item.rate
        return resampled(iter([frame]), rate)
    with opened_clip(item) as clip:
        if may_be_mute and not clip.streams.audio:
            return np.zeros(rate, dtype=np.float32)
        if not clip.streams.audio:
            raise ValueError("it has no sound")
        return resampled(clip.decode(audio=0), rate)


def resampled(decoded: Iterator[Any], rate: int) -> np.ndarray:
    resampler, parts, count = av.AudioResampler("fltp", rate=rate), [], 0
    for frame in chain(decoded, [None]):
        for part in resampler.resample(frame):
            parts.append(part.to_ndarray().mean(axis=0))
            check_seconds((count := count + part.samples) / rate)
    if not count or not np.isfinite(samples := np.concatenate(parts)).all():
        raise ValueError("it has no samples" if not count else "its samples are not finite")
    return samples
