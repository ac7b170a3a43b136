"""Tables, estimates, resuming, a cluster, replay and the stored sweeps."""

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

from adaptation_core import Workspace
from adaptation_core.experiments.images import running
from adaptation_core.experiments.images.experiment import IMAGES
from adaptation_core.experiments.images.jax_backend.training import Trainer
from adaptation_core.experiments.images.results import overview
from adaptation_core.experiments.images.results.stored import read_sweep, stored_sweep
from adaptation_core.experiments.images.runs import cluster
from adaptation_core.experiments.images.runs.local import Finished
from core.experiments.images.drawing import SMALL, write_classes
from core.support import refused, resealed, sets, studio, unzipped, with_cell, zipped


def test_the_main_table_follows_from_the_tests():
    result = Workspace().images({**SMALL, "seeds": 3})
    ales = {}
    for row in result.table.rows():
        tests = result.tables["tests"].where(agent=row["agent"])
        errors, is_early = tests["wrong"] / tests["images"], tests["update"] < 20
        own = [errors[is_early & (tests["run"] == run)].mean() for run in (1, 2, 3)]
        gains = ales.setdefault("itl", np.array(own)) - own
        assert row["ale"] == pytest.approx(np.mean(own))
        assert row["ale_se"] == pytest.approx(np.std(own, ddof=1) / 3**0.5)
        assert row["final_error"] == pytest.approx(errors[~is_early & (tests["task"] == 2)].mean())
        assert row["transfer_efficiency"] == pytest.approx(gains.mean())
        assert row["transfer_efficiency_se"] == pytest.approx(gains.std(ddof=1) / 3**0.5)
    first_tasks = result.tables["tests"].where(task=1)["wrong"].reshape(4, -1)
    assert (first_tasks == first_tasks[0]).all()
    assert "development evidence" in result.claim


def test_a_diverged_run_counts_as_wrong_and_is_told(monkeypatch):
    monkeypatch.setattr(Trainer, "_rates", lambda _, at, end, trial: np.full(end - at, 1e30, "f"))
    result = Workspace().images(SMALL)
    assert result.table["final_error"].tolist() == [1] * 4
    assert "4 diverged runs counted as wrong" in result.claim


def interrupt_after(monkeypatch, count):
    """Press Ctrl+C as run `count` + 1 begins. Returns the runs that began."""
    begun, run = [], Trainer.run

    def counted(trainer, trial):
        begun.append(trial)
        if len(begun) == count + 1:
            raise KeyboardInterrupt
        return run(trainer, trial)

    monkeypatch.setattr(Trainer, "run", counted)
    return begun


def test_long_work_says_its_estimated_time_before_it_trains(monkeypatch):
    interrupt_after(monkeypatch, 0)
    assert "Estimated" not in studio("images", code=130).err
    interrupt_after(monkeypatch, 0)
    assert " days for all 12 runs" in (
        studio("images", *sets(durations=10**7, hidden=4096, batch=1024), code=130).err
    )


def test_an_interrupted_sweep_goes_on_from_its_finished_runs(tmp_path, monkeypatch):
    command = ["images", *sets(**SMALL), "--out", "-", "--table", "tests"]
    expected = studio(*command, "--workspace", tmp_path / "whole").out
    begun = interrupt_after(monkeypatch, 3)
    studio(*command, code=130)
    reply = studio(*command)
    assert (reply.out, len(begun)) == (expected, 5)
    assert "Resuming: 3 of 4 runs are done" in reply.err


def test_two_workers_give_the_same_result_though_one_is_killed(tmp_path, monkeypatch):
    write_classes(tmp_path / "set")
    command = ["images", "--data", tmp_path / "set", "--out", "-", "--table", "tests"]
    command += sets(**SMALL | {"durations": "200,400", "seeds": 3})
    expected = studio(*command, "--workspace", tmp_path / "alone").out
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers:
        finished, victim = [], psutil.Process(workers.workers[0].pid)

        def killing(*arguments):
            for report in cluster.run_on_cluster(*arguments):
                if isinstance(report, Finished):
                    if not finished:
                        victim.kill()
                    finished.append(report.trial)
                yield report

        monkeypatch.setattr(running, "run_on_cluster", killing)
        begun = interrupt_after(monkeypatch, 0)
        assert studio(*command, "--cluster", workers.scheduler_address).out == expected
        assert not victim.is_running()
    assert (len(set(finished)), len(finished), begun) == (24, 24, [])


def test_a_scheduler_that_has_stopped_is_named(monkeypatch):
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as stopped:
        address = stopped.scheduler_address
    monkeypatch.setattr(cluster, "_CONNECTING_SECONDS", 0.2)
    assert "No Dask scheduler answers" in refused("images", *sets(**SMALL), "--cluster", address)


def test_a_bundle_names_its_images_and_holds_none(tmp_path):
    write_classes(tmp_path / "set")
    write_classes(tmp_path / "other", seed=1)
    bundle = tmp_path / "images.zip"
    studio("images", *sets(**SMALL), "--data", tmp_path / "set", "--out", bundle)
    files = unzipped(bundle.read_bytes())
    assert not [path for path in files if "/" in path or str(tmp_path).encode() in files[path]]
    for wrong in ([], ["--data", tmp_path / "other"]):
        assert "give the right ones with --data" in refused("replay", bundle, *wrong)
    moved = (tmp_path / "set").rename(tmp_path / "moved")
    assert "exactly the same test errors" in studio("replay", bundle, "--data", moved).err


@pytest.mark.parametrize(("offset", "code"), [(3, 0), (12, 1)])
def test_replay_allows_for_other_hardware_and_no_more(tmp_path, monkeypatch, offset, code):
    run = Trainer.run

    def elsewhere(trainer, trial):
        return (yield from run(trainer, trial)) - [offset, 0, 0]

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "run", elsewhere)
        studio("images", *sets(**SMALL), "--out", tmp_path / "far.zip")
    reply = studio("replay", tmp_path / "far.zip", code=code)
    assert ("as other hardware does" in reply.err) == (code == 0)
    files = unzipped((tmp_path / "far.zip").read_bytes())
    files["agents.csv"] = with_cell(files["agents.csv"], 3, "ale", lambda cell: float(cell) - 1e-4)
    (tmp_path / "forged.zip").write_bytes(zipped(resealed(files)))
    studio("replay", tmp_path / "forged.zip", code=1)


def test_store_writes_what_the_page_reads(tmp_path):
    command = ["images", *sets(**SMALL), "--sweep", "patch=2,8", "--out", "-"]
    rows = studio(*command, "--store", tmp_path / "sweep.json").rows
    runs = read_sweep(IMAGES, (tmp_path / "sweep.json").read_bytes())
    assert [float(row["ale"]) for row in rows] == [
        ale for run in runs for ale in run.tables["agents"]["ale"]
    ]


@pytest.mark.parametrize("name", overview.SWEEPS)
def test_a_stored_sweep_has_the_cells_of_the_map(name):
    for quarters, run in enumerate(stored_sweep(IMAGES, name), 1):
        settings = run.request.settings
        assert (4 * settings.patch, settings.durations) == (
            quarters * settings.side,
            overview.DURATIONS,
        )
        assert (settings.tasks, settings.window, settings.seed) == (5, 2, 0)
    assert quarters == 4


def test_the_stored_digits_are_what_training_gives_today():
    run = stored_sweep(IMAGES, "digits")[2]
    fresh = Workspace().images({**run.request.settings.values(), "durations": 100}).table
    assert fresh["ale"] == pytest.approx(run.tables["agents"].where(duration=100)["ale"], abs=0.003)
