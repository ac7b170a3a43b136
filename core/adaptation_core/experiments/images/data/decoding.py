"""Image files as pixels, through Pillow."""

import contextlib
import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image, ImageOps

from adaptation_core.base import InputError, Integers
from adaptation_core.experiments.images.data.files import Entry
from adaptation_core.experiments.images.data.image_set import Pixels

THREADS = min(16, os.cpu_count() or 1)
"""Pillow lets go of the interpreter while it decodes."""

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
"""Pillow knows more, some of which it hands to other programs."""

_BROKEN = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)


def own_size(file: Entry) -> tuple[int, int]:
    """An image's width and height, from its header alone."""
    with _opened(file, file.read()) as image:
        return image.size


def decode(file: Entry, side: int) -> tuple[Pixels, bytes]:
    """An image in RGB as (3, side, side), the way up that its camera noted, and its file's hash."""
    content = file.read()
    with _opened(file, content) as image:
        image.draft("RGB", (side, side))
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):  # Pillow's own conversion would clip it to white.
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        if upright.mode in ("I", "F"):
            raise ValueError("its 32-bit values have no fixed range")
        if upright.has_transparency_data:
            paper = Image.new("RGBA", upright.size, "white")
            upright = Image.alpha_composite(paper, upright.convert("RGBA"))
        return _square(upright.convert("RGB"), side), hashlib.sha256(content).digest()


def read_files(
    files: Sequence[Entry], hashes: Sequence[bytes], side: int, numbers: Integers
) -> Pixels:
    """The images of these numbers, if their files still have the hashes that they had."""

    def read(number: int) -> Pixels:
        pixels, found = decode(files[number], side)
        if found != hashes[number]:
            raise InputError(f"{files[number].path} was changed while the run was reading it.")
        return pixels

    with ThreadPoolExecutor(THREADS) as pool:
        return np.stack(list(pool.map(read, numbers.tolist())))


def read_resized(pixels: Pixels, side: int, numbers: Integers) -> Pixels:
    """The images of these numbers among `pixels`, which have one channel or three."""
    if side == pixels.shape[-1]:
        return pixels[numbers]
    images = (Image.fromarray(one.transpose(1, 2, 0).squeeze()) for one in pixels[numbers])
    return np.stack([_square(image, side) for image in images])


def _square(image: Image.Image, side: int) -> Pixels:
    resized = image.resize((side, side), Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(resized)).transpose(2, 0, 1)


@contextlib.contextmanager
def _opened(file: Entry, content: bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            yield image
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{file.path} is not an image that can be read.") from error
    except _BROKEN as error:
        raise InputError(f"The image {file.path} cannot be used: {error}.") from error
