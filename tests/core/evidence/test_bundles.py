import csv
import functools
import io
import json
import random
import zipfile

import frictionless
import pandas
import pytest

from adaptation_core import InputError
from adaptation_core.evidence import agreement, archive, replay
from adaptation_core.evidence.memory_store import MemoryStore
from adaptation_core.experiment import find_experiment
from adaptation_core.steps import finish
from core.support import (
    KINDS,
    STARTS,
    chained,
    make_bundle,
    record,
    refused,
    rehashed,
    resealed,
    sensors,
    sets,
    statuses,
    studio,
    unzipped,
    with_cell,
    write_stream,
    write_tasks,
    zipped,
)

ROUNDS = 40
NAMES = [
    "=1+1",
    "+cmd|' /C calc'!A0",
    "@SUM(A1)",
    "-2",
    "'=x",
    "<script>alert(1)</script>",
    'a,"b"',
]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return functools.cache(functools.partial(make_bundle, tmp_path_factory.mktemp("bundles")))


@pytest.fixture
def files_of(bundle):
    return lambda kind: unzipped(bundle(kind).read_bytes())


def replayed(files, backend=None):
    return finish(replay.replay(zipped(files), backend), MemoryStore().transact)


def exported(tmp_path, *command):
    studio(*command, "--out", tmp_path / "bundle.zip")
    return unzipped((tmp_path / "bundle.zip").read_bytes())


def replaced(files, old, new, *paths):
    assert all(old in files[path] for path in paths)
    return {**files, **{path: files[path].replace(old, new) for path in paths}}


def assert_valid(files, folder):
    zipfile.ZipFile(io.BytesIO(zipped(files))).extractall(folder)
    report = frictionless.validate(folder / "datapackage.json")
    assert report.valid, report.flatten(["type", "note"])


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_a_valid_data_package_that_pandas_reads(files_of, tmp_path, kind):
    files = files_of(kind)
    assert_valid(files, tmp_path)
    tables = [one for one in json.loads(files["datapackage.json"])["resources"] if "schema" in one]
    assert {one["path"] for one in tables} == {path for path in files if path.endswith(".csv")}
    for resource in tables:
        frame = pandas.read_csv(tmp_path / resource["path"])
        assert resource["profile"] == "tabular-data-resource"
        assert list(frame) == [field["name"] for field in resource["schema"]["fields"]]
        for field in resource["schema"]["fields"] if len(frame) else []:
            kinds = {"number": "f", "integer": "i", "boolean": "b"}.get(field["type"])
            assert kinds in (None, frame[field["name"]].dtype.kind)
        assert resource["path"].startswith("data/") or {"config_id", "source_id"} <= set(frame)
    named = find_experiment(json.loads(files["settings.json"])["experiment"]).tables
    results = [one["name"] for one in tables if "/" not in one["path"]]
    assert list(named[: len(results)]) == results  # A window diagram has two more.
    assert b"<svg" in files["report.html"]


@pytest.mark.parametrize("backend", ["numpy", "jax"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_replays_under_each_backend(bundle, kind, backend):
    reply = studio("replay", bundle(kind), "--backend", backend)
    assert reply.out.startswith("The bundle replays")
    assert "does not agree" not in reply.err


@pytest.mark.parametrize(
    ("x_unit", "y_unit", "y_shift", "values"),
    [
        (1, 1e-12, 0, {}),
        (1e6, 1e9, 0, {}),
        (1, 1e-12, 0, {"scale": "none", "inner_rate": 0.005, "outer_rate": 0.005}),
        (1, 1, 1e6, {"scale": "none", "inner_rate": 0.005, "outer_rate": 0.005}),
        (1, 1, 0, {"inner_rate": 1e-12, "outer_rate": 1e-3}),
    ],
)
def test_any_units_replay_and_every_number_in_them_is_checked(
    tmp_path, x_unit, y_unit, y_shift, values
):
    tasks = {
        name: [(x * x_unit, y * y_unit + y_shift) for x, y in rows]
        for name, rows in sensors(4).items()
    }
    data = ["--data", write_tasks(tmp_path / "tasks.csv", tasks), "--open-all"]
    files = exported(tmp_path, "curves", *data, *sets(**values, initializations="maml,pooled"))
    assert "does not agree" not in "".join(replayed(files, "jax").notices)
    assert replayed(files, "jax").matches
    for column in ("query_mse", "query_mse_original", "floor", "slope", "intercept"):
        edited = with_cell(files["curves.csv"], 7, column, lambda cell: float(cell) * 1.001)
        assert (
            f"line 9, column {column} "
            in replayed(rehashed({**files, "curves.csv": edited})).message
        )


def test_a_stream_in_tiny_units_is_checked(tmp_path):
    path = write_stream(tmp_path / "tiny.csv", [(t, x, y * 1e-12) for t, x, y in record(12)])
    files = exported(tmp_path, "stream", path)
    edited = with_cell(files["windows.csv"], 0, "mse", lambda cell: float(cell) * 1.00001)
    assert "column mse" in replayed(rehashed({**files, "windows.csv": edited})).message


@pytest.mark.parametrize("values", [{"inner_rate": 5}, {"inner_rate": 50, "budgets": 1000}])
def test_unstable_settings_give_a_valid_bundle_that_replays(tmp_path, values):
    files = exported(tmp_path, "curves", "--open-all", *sets(**values, initializations=STARTS))
    assert_valid(files, tmp_path / "unzipped")
    assert replayed(files).matches
    assert replayed(files, "jax").matches
    edited = with_cell(files["curves.csv"], 0, "query_mse", lambda cell: 0.1)
    assert not replayed(rehashed({**files, "curves.csv": edited}), "jax").matches


def test_replay_exposes_what_the_bundle_shows_and_no_more(bundle):
    studio("replay", bundle("curves"))
    assert [task for task, status in statuses().items() if status == "development"] == [
        "linear-far"
    ]


def test_a_mismatch_shows_numbers_only_after_the_exposure_is_recorded(files_of, tmp_path):
    files = files_of("curves")
    edited = with_cell(files["curves.csv"], 12, "query_mse", lambda cell: 0)
    (tmp_path / "edited.zip").write_bytes(zipped(rehashed({**files, "curves.csv": edited})))
    assert "line 14, column query_mse" in studio("replay", tmp_path / "edited.zip", code=1).err
    assert statuses()["linear-far"] == "development"


def test_a_difference_within_the_tolerance_is_none(files_of):
    files = files_of("curves")
    edited = with_cell(files["curves.csv"], 0, "query_mse", lambda cell: float(cell) * (1 + 1e-10))
    assert replayed(rehashed({**files, "curves.csv": edited})).matches


def test_another_source_is_reported_and_is_no_failure(files_of, monkeypatch):
    files = files_of("curves")
    for module in (agreement, replay):
        monkeypatch.setattr(module, "source_id", lambda: "src-later")
    result = replayed(files)
    assert result.matches
    assert any("this one is src-later" in notice for notice in result.notices)
    forged = replaced(files, b"no claim", b"a claim", "settings.json", "datapackage.json")
    assert "support no claim" in replayed(resealed(forged)).notices[0]
    assert not replayed(rehashed(forged)).matches


@pytest.mark.parametrize("kind", KINDS)
def test_a_change_to_any_file_is_caught_with_or_without_new_hashes(files_of, kind):
    files = files_of(kind)
    for path in set(files) - {"datapackage.json"}:
        lines = files[path].splitlines(keepends=True)
        edited = {**files, path: b"".join(lines[:-1] or [b"-"])}
        assert f"{path} does not match its hash" in replayed(edited).message
        assert not replayed(rehashed(edited)).matches, path
        del edited[path]
        assert f"{path} is missing" in replayed(edited).message
        assert not replayed(rehashed(edited)).matches, path


@pytest.mark.parametrize("kind", ["file", "stream", "family-study"])
def test_a_change_to_any_column_is_caught_even_with_a_rewritten_ledger(files_of, kind):
    def change(cell):
        try:
            number = float(cell)
            return str(int(cell) + 1) if cell.isdigit() else number + 1e-6 * (1 + abs(number))
        except ValueError:
            return {"True": "False", "False": "True"}.get(cell, cell + "x")

    files = files_of(kind)
    for path in (path for path in files if path.endswith(".csv")):
        for column in files[path].decode().partition("\n")[0].split(","):
            edited = {**files, path: with_cell(files[path], 0, column, change)}
            is_only_a_label = path == "data/tasks.csv" and column in ("task", "group")
            forged = rehashed(edited) if is_only_a_label else resealed(edited)
            assert not replayed(forged).matches, (path, column)


def without_events(files, kind):
    events = map(json.loads, files["ledger.jsonl"].splitlines())
    return {**files, "ledger.jsonl": chained(one for one in events if one["type"] != kind)}


WORDED = ("settings.json", "report.html")
FORGERIES = {
    "the claim": lambda f: replaced(f, b"no claim", b"a claim", *WORDED, "datapackage.json"),
    "the notices": lambda f: replaced(f, b"nothing is", b"much is", *WORDED),
    "do not give": lambda f: replaced(f, b'rate": 0.4', b'rate": 0.3', "settings.json"),
    "report.html": lambda f: replaced(f, b"<td>maml", b"<td>zero", "report.html"),
    "describe": lambda f: replaced(f, b"no claim", b"a claim", "datapackage.json"),
    "describe these": lambda f: replaced(f, b'"number"', b'"string"', "datapackage.json"),
    "was added": lambda f: {**f, "summary.html": b"It works everywhere."},
    "was exposed": lambda f: without_events(f, "exposure"),
    "was tried": lambda f: without_events(f, "configuration"),
    "column evidence": lambda f: replaced(f, b"development", b"confirmatory", "curves.csv"),
    "column change": lambda f: replaced(f, b",0.0,", b",nan,", "curves.csv"),
}


@pytest.mark.parametrize("words", FORGERIES)
def test_a_forgery_is_named_even_with_a_rewritten_ledger(tmp_path, words):
    forged = FORGERIES[words](
        exported(tmp_path, "curves", "--open", "curved-mild", *sets(outer_updates=0))
    )
    result = replayed(resealed(forged))
    assert (result.matches, words in result.message) == (False, True), result.message


def test_edited_plots_and_versions_are_caught(files_of):
    files = files_of("curves")
    for old, new, path in [
        (b"<figcaption>", b"<figcaption>!", "report.html"),
        (b"numpy", b"jax", "versions.json"),
    ]:
        assert "records as exported" in replayed(rehashed(replaced(files, old, new, path))).message


def test_a_study_cannot_be_promoted_or_do_without_its_recorded_seed(files_of):
    files = files_of("family-study")
    promoted = replaced(files, b"descriptive", b"confirmatory", "summary.csv", *WORDED)
    assert "column verdict" in replayed(resealed(promoted)).message
    unstarted = without_events(without_events(files, "study-finished"), "study-started")
    assert "no study that started" in replayed(resealed(unstarted)).message


def test_a_bundle_survives_being_zipped_again_or_pasted(bundle, files_of, tmp_path):
    again = {f"bundle/{path}": content for path, content in files_of("curves").items()}
    assert replayed({**again, "bundle/": b"", "__MACOSX/._bundle": b"x"}).matches
    text = archive.as_text(bundle("curves").read_bytes())
    for pasted in (text.encode("utf-16"), f"<p>Mine:{text}</p>".replace("\n", "<br>\r\n").encode()):
        (tmp_path / "pasted.txt").write_bytes(pasted)
        studio("replay", tmp_path / "pasted.txt")


def test_what_is_no_bundle_is_refused_and_nothing_is_unpacked(files_of, tmp_path, monkeypatch):
    files, path = files_of("curves"), tmp_path / "inner" / "given.zip"
    path.parent.mkdir()
    monkeypatch.chdir(path.parent)
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 10**6)
    cases = {
        "neither a zip": b"task,x,y\n",
        "cut short": zipped(files)[:-40],
        "has no datapackage": zipped({"a.txt": b"a"}),
        "too large": zipped({**files, "zeros": bytes(10**6)}, zipfile.ZIP_DEFLATED),
        "unusual way": zipped(files, zipfile.ZIP_BZIP2),
        "format 2": zipped(replaced(files, b'"format": 1', b'"format": 2', "settings.json")),
    }
    for words, content in cases.items():
        path.write_bytes(content)
        assert words in refused("replay", path)
    path.write_bytes(zipped(rehashed({**files, "../outside.txt": b"a"})))
    studio("replay", path, code=1)
    assert not list(tmp_path.rglob("outside.txt"))


ODD = [None, True, -1, 0, 1e308, 10**30, "", "x", "\ud800", [], [[]], {}, {"a": 1}, float("nan")]


def garbled_json(value, draw):
    if isinstance(value, dict | list) and value and draw.random() < 0.85:
        key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if draw.random() < 0.1:
            del value[key]
        else:
            value[key] = garbled_json(value[key], draw)
        return value
    return draw.choice(ODD[:-1] if draw.random() < 0.9 else ODD)


def garbled(files, draw):
    path = draw.choice([*sorted(files), "settings.json", "ledger.jsonl"])
    if path == "ledger.jsonl":
        events = [json.loads(line) for line in files[path].splitlines()]
        event = draw.choice(events)
        event.update(
            garbled_json({key: event[key] for key in draw.sample(sorted(event), 2)}, draw) or {}
        )
        return {**files, path: chained(events)}
    if path.endswith(".json"):
        return {**files, path: json.dumps(garbled_json(json.loads(files[path]), draw)).encode()}
    if path.endswith(".csv") and draw.random() < 0.7:
        header, *rows = files[path].decode().splitlines()
        place = draw.randrange(len(rows)), draw.choice(header.split(","))
        text = draw.choice(["", "nan", "inf", "1e400", "-1", "False", "train", "support", "\0"])
        return {**files, path: with_cell(files[path], *place, lambda cell: text)}
    cut = draw.randrange(len(files[path]))
    return {**files, path: files[path][:cut] + draw.randbytes(3) + files[path][cut + 9 :]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["curves", "file", "stream", "family-study", "file-study"])
def test_a_garbled_bundle_gets_a_verdict_and_never_a_crash(files_of, kind):
    draw, verdicts = random.Random(kind), []
    for _ in range(ROUNDS):
        try:
            files = resealed(garbled(files_of(kind), draw))
        except (ValueError, LookupError, TypeError, AttributeError):
            continue  # Too garbled to have its hashes renewed.
        try:
            verdicts.append(replayed(files).matches)
        except InputError:
            verdicts.append(False)
    assert verdicts.count(False) > ROUNDS / 2


def test_a_zip_with_changed_bytes_never_crashes(bundle):
    content, draw, failures = bundle("curves").read_bytes(), random.Random(0), 0
    for _ in range(10 * ROUNDS):
        changed = bytearray(content)
        for _ in range(3):  # The headers and the directory are at the two ends.
            changed[draw.randrange(-700, 60)] = draw.randrange(256)
        try:
            failures += not finish(replay.replay(bytes(changed)), MemoryStore().transact).matches
        except InputError:
            failures += 1
    assert failures > 5 * ROUNDS


def test_names_that_look_like_formulas_or_html_stay_text(tmp_path):
    tasks = dict(zip(NAMES, sensors(7).values(), strict=True))
    path = write_tasks(tmp_path / "names.csv", tasks, dict(zip(NAMES, NAMES, strict=True)))
    path.write_text(path.read_text().replace("task,x,y", "task,<img src=x>,=y", 1))
    data = ["--data", path, "--x", "<img src=x>", "--y", "=y", "--open-all"]
    labels = ["--sweep", "shots=2,3", "--label", "=A1", "--label", "<b>bold"]
    files = exported(tmp_path, "curves", *data, *labels)
    assert replayed(files).matches
    assert_valid(files, tmp_path / "unzipped")
    report = files["report.html"].decode()
    assert "&lt;script&gt;" in report
    assert not any(tag in report for tag in ("<script", "<img", "<b>bold"))
    texts = [files[name].decode() for name in files if name.endswith(".csv")]
    texts += [
        studio("tasks", *data[:-1], "--out", "-").out,
        studio("ledger", "show", "--out", "-").out,
    ]
    cells = {cell for text in texts for row in csv.reader(io.StringIO(text)) for cell in row}
    assert {"'=1+1", "'=A1", "'-2", NAMES[-1]} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
