"""Synthetic images, in the layouts that real sets come in. A class is a hue under noise."""

import io
import json
import tarfile

import numpy as np
from PIL import Image

from adaptation_core.base import finish
from adaptation_core.experiments.images.data.opening import open_images
from adaptation_core.experiments.images.settings import ImageSettings

CLASSES = ("boat", "cat", "tree")
SMALL = {"tasks": 2, "durations": 20, "seeds": 1, "tests": 2}


def picture(draw, label, side=8):
    pixels = draw.integers(0, 128, (side, side, 3), dtype=np.uint8)
    pixels[..., label % 3] += 127
    return pixels


def write_classes(folder, classes=CLASSES, counts=(4, 2), side=8, seed=0):
    """Write folder/{train,test}/CLASS/N.png, and return each file's pixels by its path."""
    draw, written = np.random.default_rng(seed), {}
    for split, count in zip(("train", "test"), counts, strict=True):
        for label, name in enumerate(classes):
            (folder / split / name).mkdir(parents=True)
            for number in range(count):
                path = folder / split / name / f"{number}.png"
                written[path] = picture(draw, label, side)
                Image.fromarray(written[path]).save(path)
    return written


def write_clear(folder, years=("1", "2", "10")):
    """CLEAR's layout, with the images that `write_classes` gives each year's seed."""
    index = {"train": {}, "test": {}}
    for year in years:
        plain = folder.with_name("years") / year
        write_classes(plain, seed=int(year))
        for split in index:
            for name in CLASSES:
                place, entries = f"labeled_images/{year}/{name}", {}
                (folder / split / place).mkdir(parents=True)
                for file in sorted((plain / split / name).iterdir()):
                    (folder / split / place / file.name).write_bytes(file.read_bytes())
                    entries[file.stem] = {"ID": file.stem, "IMG_PATH": f"{place}/{file.name}"}
                listing = folder / split / f"labeled_metadata/{year}/{name}.json"
                listing.parent.mkdir(parents=True, exist_ok=True)
                listing.write_text(json.dumps(entries))
                relative = listing.relative_to(folder / split).as_posix()
                index[split].setdefault(year, {})[name] = relative
    for split, own in index.items():
        (folder / split / "labeled_metadata.json").write_text(json.dumps(own))
    return folder


def cifar_batches():
    """Ten records in each of CIFAR-10's six files, by name."""
    draw = np.random.default_rng(0)
    names = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"]
    return {
        name: b"".join(
            bytes([label]) + picture(draw, label, 32).transpose(2, 0, 1).tobytes()
            for label in range(10)
        )
        for name in names
    }


def write_cifar(path, batches):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in {**batches, "readme.html": b"<p>", "batches.meta.txt": b"a"}.items():
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def opened(path, tell=print, **values):
    return finish(open_images(path, ImageSettings(**values), tell))
