"""Calibrating a fleet: error and speed beside statsmodels' mixed model, and the largest files.

Run `python benchmarks/calibration.py FOLDER` (Linux or macOS), where the folder has
purpleair-daily.csv. All other data is synthetic.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from adaptation_core import Workspace
from adaptation_core.base import finish
from adaptation_core.learning.adapters.posterior import posterior
from adaptation_core.learning.metalearners.bayes import learn_prior
from adaptation_core.learning.models.features import Features
from adaptation_core.learning.models.in_features import FeatureModel
from data import COMMAND, PLAIN_PASS, write
from harness import Figures, median_seconds, run_process

INPUTS = ["A_B_Avg", "humidity_a", "temp_Celsius"]
COUNTS = [0, 1, 2, 5, 10, 20]
SHARED_MONITORS = [(16317, 25949), (51741, 51867), (51873, 51921, 93645, 116559), (101259, 149710)]


def mixed_model(y, design, groups, random):
    """statsmodels' maximum likelihood, with random effects on the columns `random`."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    with warnings.catch_warnings(action="ignore"):
        return MixedLM(y, design, groups, design[:, random]).fit(reml=False)


def their_errors(frame, held_out: list[str], random: list[int]) -> np.ndarray:
    """The held-out sensors' MSE (sensors, counts), by each one's best linear unbiased predictor."""
    is_training = ~frame["sensor_index"].isin(held_out).to_numpy()
    x, y = frame[INPUTS].to_numpy(), frame["conc"].to_numpy()
    x = (x - x[is_training].mean(axis=0)) / x[is_training].std(axis=0)
    design, sensors = np.column_stack([x, np.ones(len(x))]), frame["sensor_index"].to_numpy()
    fit = mixed_model(y[is_training], design[is_training], sensors[is_training], random)
    errors = []
    for sensor in held_out:
        own, misses = design[sensors == sensor], (y - design @ fit.fe_params)[sensors == sensor]
        shared = own[:, random] @ np.asarray(fit.cov_re) @ own[:, random].T
        adapted = [
            shared[20:, :k] @ np.linalg.solve(shared[:k, :k] + fit.scale * np.eye(k), misses[:k])
            for k in COUNTS
        ]
        errors += [np.mean((misses[20:] - adapted) ** 2, axis=1)] if len(own) > 20 else []
    return np.array(errors).reshape(-1, len(COUNTS))


def measure_errors(figures: Figures, folder: Path) -> None:
    import pandas as pd

    frame = pd.read_csv(folder / "purpleair-daily.csv", dtype={"sensor_index": str})
    frame = frame.dropna(subset=[*INPUTS, "conc"]).sort_values("DAILY")
    sites = {str(sensor): str(group[0]) for group in SHARED_MONITORS for sensor in group}
    frame["site"] = frame["sensor_index"].replace(sites)
    columns = {"task": "sensor_index", "time": "DAILY", "x": INPUTS, "y": "conc", "group": "site"}
    ours, line, full, coverage = [], [], [], []
    # Every way of holding out a quarter of the 12 sites, so that no seed matters.
    for chosen in combinations(sorted(set(frame["site"])), 3):
        held_out = sorted(set(frame["sensor_index"][frame["site"].isin(chosen)]))
        with tempfile.TemporaryDirectory() as workspace:
            settings = {"held_out": held_out, "methods": "bayes"}
            result = Workspace(workspace).readings(frame, settings, columns=columns, open_all=True)
        opened = result.tables["summary"].where(evidence="development")
        ours.append(opened["rmse"] ** 2)
        coverage.append(opened["coverage"])
        line.append(their_errors(frame, held_out, [0, 3]).mean(axis=0))
        full.append(their_errors(frame, held_out, [0, 1, 2, 3]).mean(axis=0))
    means = (np.mean(errors, axis=0) for errors in (ours, line, full, coverage))
    for count, our, their, their_full, covered in zip(COUNTS, *means, strict=True):
        at = f"PurpleAir, {count} readings"
        figures.add(f"{at}: MSE of statsmodels, with a random line", their, "")
        figures.add(f"{at}: MSE of statsmodels, with every coefficient random", their_full, "")
        figures.add(f"{at}: MSE of bayes", our, "", at_most=round(their, 3))
        figures.add(f"{at}: held-out rows in the 90% interval", 100 * covered, "%")


def synthetic(
    sensors: int, rows: int, seed: int = 1000, noise: float = 0.3
) -> tuple[np.ndarray, np.ndarray]:
    """Three inputs (sensors·rows, 3) and y, in standard units."""
    draw = np.random.RandomState(seed)
    x = draw.normal(size=(sensors, rows, 3))
    own = [0.9, -0.2, 0.1, 0] + draw.normal(size=(sensors, 1, 4)) * [0.15, 0.05, 0.05, 0.3]
    y = (x * own[..., :3]).sum(axis=2) + own[..., 3] + noise * draw.normal(size=(sensors, rows))
    return x.reshape(-1, 3), y.ravel()


def measure_speed(figures: Figures) -> None:
    (x, y), model = synthetic(1000, 30), FeatureModel(Features(3))

    def learn():
        return finish(learn_prior(model.batch(x, y, np.full(1000, 30))))

    mixed_model(y[:300], model.features.design(x[:300]), np.arange(300) // 30, [3])  # Imports it.
    ours, start = median_seconds(learn, 5), time.perf_counter()
    fit = mixed_model(y, model.features.design(x), np.arange(len(y)) // 30, [0, 1, 2, 3])
    theirs = time.perf_counter() - start
    figures.add("the prior of 1,000 sensors, statsmodels", theirs, "s")
    figures.add("the same, ours", ours, "s")
    figures.add("how many times faster", theirs / ours, "×", at_least=20)
    difference = np.abs(learn().root @ learn().root.T - np.asarray(fit.cov_re)).max()
    figures.add("the largest difference between their covariances", difference, "", at_most=1e-4)


def measure_coverage(figures: Figures) -> None:
    """Gaussian sensors that differ far more than their noise, which is the hard case."""
    model = FeatureModel(Features(3))
    for sensors in (3, 5, 10, 20, 50):
        shares = np.zeros(3)
        for seed in range(200):
            x, y = synthetic(sensors + 40, 25, seed, noise=0.08)
            x, y = x.reshape(-1, 25, 3), y.reshape(-1, 25)
            known = model.batch(x[40:].reshape(-1, 3), y[40:].ravel(), np.full(sensors, 25))
            prior = finish(learn_prior(known))
            for place, k in enumerate((0, 2, 5)):
                support = model.batch(x[:40, :k].reshape(-1, 3), y[:40, :k].ravel(), np.full(40, k))
                fits = posterior(prior, support)
                for new in range(40):
                    mean, half_width = fits.predict(new, model.features.design(x[new, 5:]))
                    shares[place] += np.mean(np.abs(y[new, 5:] - mean) <= half_width) / 80
        at = f"synthetic, {sensors} sensors: rows in the 90% interval, with 0, 2 or 5 readings"
        figures.add(f"{at}, least", shares.min(), "%", at_least=88 if sensors >= 20 else None)
        figures.add(f"{at}, most", shares.max(), "%", at_most=92)


def lines(sensors: int, rows: int, name: str, known: int) -> Iterator[str]:
    """A file in which each sensor's first `known` rows have a reference value."""
    yield "task,time,x,rh,temp,y\n"
    for block in range(0, sensors, 10):
        draw = np.random.RandomState([block, known])
        x = draw.uniform([5, 20, -5], [60, 90, 35], (10, rows, 3))
        own = [0.5, -0.06, 0.07, 5] + draw.normal(size=(10, 1, 4)) * [0.05, 0.01, 0.02, 1]
        y = (x * own[..., :3]).sum(axis=2) + own[..., 3] + draw.normal(size=(10, rows))
        for sensor, row in np.ndindex(10, rows):
            inputs = "{:.3f},{:.2f},{:.2f}".format(*x[sensor, row].tolist())
            reference = f"{y[sensor, row]:.3f}" if row < known else ""
            yield f"{name}{block + sensor},{row},{inputs},{reference}\n"


def measure_size(figures: Figures, folder: Path, sensors: int) -> None:
    rows, inputs = 1_000_000 // sensors, ["--x", "x", "--x", "rh", "--x", "temp"]
    fleet = write(folder / "fleet.csv", lines(sensors, rows, "s", rows))
    saved, out = str(folder / "calibration.json"), ["--out", str(folder / "corrected.csv")]
    new = write(folder / "new.csv", lines(sensors, rows, "n", 10))
    commands = {
        "readings": ["readings", "--data", fleet, *inputs, "--out", saved],
        "apply, with 10 readings of each": ["apply", saved, new, *out],
        "apply, with a reading in every row": ["apply", saved, fleet, "--open-all", *out],
    }
    plain = run_process([sys.executable, "-c", PLAIN_PASS, fleet])
    figures.add(f"csv.reader alone, 1,000,000 rows of {sensors:,} sensors", plain.seconds, "s")
    for name, command in commands.items():
        usage = run_process([COMMAND, *command, "--workspace", str(folder / f"ledger-{sensors}")])
        if usage.exit_code:
            sys.exit(f"Exit code {usage.exit_code} from {name}.")
        figures.add(f"{name}, the same rows", usage.seconds, "s", at_most=15)
        figures.add("the same, peak memory", usage.megabytes, "MB", at_most=1000)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    figures = Figures()
    with tempfile.TemporaryDirectory() as folder:
        for sensors in (1000, 10_000):  # First, since a child's peak memory starts from ours.
            measure_size(figures, Path(folder), sensors)
    measure_speed(figures)
    measure_coverage(figures)
    measure_errors(figures, Path(sys.argv[1]))
    figures.finish()


if __name__ == "__main__":
    main()
