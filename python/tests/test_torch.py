import copy
import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy
import pytest
from conftest import ROOT, ffmpeg

import framepipe

torch = pytest.importorskip("torch")
from torch.utils.data import DataLoader, default_collate

from framepipe.torch import NO_LABEL, ClipDataset

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*multi-threaded.*fork")


@pytest.fixture
def videos(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("dogs/c", "cats/a", "cats/old/b", "dogs/d"):
        (tmp_path / "v" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, f"v/{name}.mp4")
    return tmp_path / "v"


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    """A lossless video of 120x80, in which each pixel's red is its x and its green is its y."""
    path = tmp_path_factory.mktemp("places") / "places.mkv"
    ffmpeg("-f", "lavfi", "-i", "color=s=120x80:d=0.2,format=gbrp,geq=r=X:g=Y:b=0", "-c:v", "ffv1", path)
    return path


def same(a, b):
    return a["name"] == b["name"] and torch.equal(a["indices"], b["indices"]) and torch.equal(a["frames"], b["frames"])


def over_epochs(data, epochs):
    for epoch in range(epochs):
        data.set_epoch(epoch)
        yield data[0]


def test_the_package_does_not_import_torch():
    subprocess.run([sys.executable, "-c", "import sys, framepipe; assert 'torch' not in sys.modules"], check=True)


def test_a_clip_has_the_bytes_that_the_runner_gives(clip, from_runner):
    floats = {"dtype": "float32", "mean": 0.5, "std": 0.25}
    item = ClipDataset(clip, length=4, stride=3, size=(32, 40), **floats)[0]
    assert item["frames"].shape == (4, 3, 32, 40) and item["frames"].is_contiguous()
    assert item["indices"].diff().tolist() == [3, 3, 3]
    whole = from_runner(clip, colorconv={"format": "RGBP", "width": 40, "height": 32, **floats})
    assert numpy.array_equal(item["frames"], whole[item["indices"]])


@pytest.mark.parametrize(
    ("options", "indices"),
    [
        ({"length": 3, "stride": 2}, [43, 45, 47]),
        ({"length": 3, "stride": "spread"}, [15, 45, 75]),
        ({"length": 2, "clips": 3}, [[14, 15], [44, 45], [74, 75]]),
        ({"length": 3, "fps": 10}, [42, 45, 48]),
        ({"length": 4, "stride": 40}, [0, 40, 80, 80]),
    ],
)
def test_clips_for_validation_are_fixed(clip, frames, options, indices):
    for item in over_epochs(ClipDataset(clip, size=None, position="center", **options), 2):
        assert item["indices"].tolist() == indices
        assert numpy.array_equal(item["frames"].movedim(-3, -1), frames[indices])


def test_clips_go_by_seed_epoch_and_name(videos):
    options = {"length": 2, "size": 16, "crop": "random-resized", "flip": 0.5}
    data = ClipDataset(videos, **options)
    assert same(data[2], ClipDataset("v/d*/*", **options)[0])
    assert not same(data[0], ClipDataset(videos, seed=1, **options)[0])
    assert len({int(item["indices"][0]) for item in data}) > 1
    assert len({int(item["indices"][0]) for item in over_epochs(data, 8)}) > 4
    for other in (pickle.loads(pickle.dumps(data)), copy.deepcopy(data)):
        assert same(other[0], data[0])
        other.set_epoch(99)
        assert not same(other[0], data[0])


def test_a_random_crop_and_its_flip_cover_the_whole_clip(places):
    whole = torch.from_numpy(framepipe.open(places, format="RGBP")[:3])
    seen = set()
    for item in over_epochs(ClipDataset(places, length=3, size=(30, 40), crop="random", short_side=80, flip=0.5), 16):
        red, green, _ = item["frames"][0].tolist()
        left, top, flipped = min(red[0]), green[0][0], red[0][0] > red[0][1]
        wanted = whole[:, :, top : top + 30, left : left + 40]
        assert torch.equal(item["frames"], wanted.flip(-1) if flipped else wanted)
        seen.add((left, top, flipped))
    assert [len(set(values)) > 8 for values in zip(*seen)] == [True, True, False] and {flipped for *_, flipped in seen} == {False, True}
    assert torch.equal(ClipDataset(places, length=3, size=40, short_side=80)[0]["frames"], whole[:, :, 20:60, 40:80])


def test_a_random_resized_crop_keeps_to_its_scale_and_ratio(places):
    def box(item):
        red, green, _ = item["frames"][0].int()
        return int(red.max() - red.min()) + 1, int(green.max() - green.min()) + 1

    boxes = [box(item) for item in over_epochs(ClipDataset(places, length=1, size=128, crop="random-resized"), 30)]
    assert all(0.72 < width / height < 1.39 for width, height in boxes)
    areas = sorted(width * height / (120 * 80) for width, height in boxes)
    assert 0.07 < areas[0] < 0.25 and areas[-1] > 0.6
    # Where no crop fits, it is the largest at the nearest ratio.
    assert box(ClipDataset(places, length=1, size=128, crop="random-resized", scale=(1, 1), ratio=(0.5, 1))[0]) == (80, 80)


def test_a_crop_is_of_the_upright_picture_as_it_is_shown(places, tmp_path):
    ffmpeg("-i", places, "-vf", "setsar=2", "-c:v", "libx264rgb", "-qp", "0", tmp_path / "wide.mp4")
    ffmpeg("-i", tmp_path / "wide.mp4", "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "turned.mp4")
    for name in ("wide.mp4", "turned.mp4"):
        red, green, _ = ClipDataset(tmp_path / name, length=1, size=80, crop="random", flip=1)[0]["frames"][0].int()
        assert (int(red.max() - red.min()), int(green.max() - green.min())) == (39, 79)


def test_class_folders_give_the_labels_that_the_runner_writes(videos):
    data = ClipDataset("v", length=1, size=8)
    batch = default_collate(list(data))
    assert (data.classes, batch["label"].tolist(), batch["label"].dtype) == (["cats", "dogs"], [0, 0, 1, 1], torch.int64)
    assert ClipDataset("v/d*/*", length=1, size=8, classes=data.classes)[0]["label"] == 1
    with pytest.raises(ValueError, match="not among the classes: dogs"):
        ClipDataset("v", classes=["cats"])

    sink = 'framesink: {location: "${output}/${row.label}/{name}.npy", sidecars: cls=label}'
    (videos.parent / "c.yaml").write_text(f"pipelines: {{p: {{stages: [nvdecsrc: {{count: 1}}, colorconv, {sink}]}}}}")
    subprocess.run(["pipeline", "run", "c.yaml", "v", "-o", "out"], check=True)
    manifest = map(json.loads, (videos.parent / "out/manifest.jsonl").read_text().splitlines())
    labels = {name: data.classes[label] for name, label in zip(batch["name"], batch["label"])}
    assert {line["name"]: line["labels"]["label"] for line in manifest} == labels
    assert (videos.parent / "out/cats/cats/old/b.cls").read_text().strip() == "cats"


def test_nothing_is_left_out_without_a_word(videos):
    (videos / "notes.md").touch()
    shutil.copy(videos / "cats/a.mp4", videos / "a.mp4")
    with pytest.warns(framepipe.VideoWarning) as said:
        assert ClipDataset("v", length=1, size=8)[0]["label"] == NO_LABEL
    assert [str(each.message) for each in said] == ["files were passed over for their extension: 1, such as v/notes.md", "1 of the 5 inputs have no label"]
    with pytest.raises(framepipe.Error, match="no video file matches"):
        ClipDataset(["v/cats", "v/*.avi"], skip_errors=True)
    with pytest.raises(framepipe.Error, match=r"gone\.mp4: no such file"):
        ClipDataset(["v/cats", "gone.mp4"])


def test_a_tables_columns_each_have_one_type(videos):
    (videos / "t.csv").write_text(
        'path;start;end;Label;score;id;frames;when;tags\ncats/a.mp4;1;1,5;7;0,5;007;90;1700000000,5;[0, 1]\ncats/a.mp4;2;;3;1;12;90;;[1, 1]\n'
    )
    data = ClipDataset("v/t.csv", length=15, size=8)
    os.chdir("/")
    batch = default_collate(list(data))
    assert batch["name"] == ["a", "a.mp4"] and batch["id"] == ["007", "12"] and data.classes == []
    assert batch["indices"][0].tolist() == list(range(30, 45)) and batch["indices"][1][0] >= 60
    wanted = {"label": [7, 3], "score": [0.5, 1.0], "row.frames": [90, 90], "tags": [[0, 1], [1, 1]], "end": [1.5, torch.nan]}
    torch.testing.assert_close({key: batch[key] for key in wanted}, {key: torch.tensor(values) for key, values in wanted.items()}, equal_nan=True)
    assert batch["when"][0].item() == 1700000000.5


def test_rows_can_be_dicts_with_different_keys(videos):
    rows = [{"path": videos / "cats/a.mp4", "label": "10", "seen": True}, {"path": "v/dogs/c.mp4", "label": "9", "seen": False, "tags": ["x"]}]
    data = ClipDataset(rows, length=1, size=8)
    batch = default_collate(list(data))
    assert (data.classes, batch["seen"].tolist(), batch["tags"]) == (["10", "9"], [True, False], ["", '["x"]'])


def test_a_row_with_bad_bounds_is_named(videos):
    (videos / "t.csv").write_text("path,start,end\ncats/a.mp4,2,1\ncats/a.mp4,9,\ncats/a.mp4,May,\n")
    with pytest.raises(framepipe.Error, match=r"t\.csv:2: end must be later"):
        ClipDataset("@v/t.csv")
    data = ClipDataset("@v/t.csv", skip_errors=True)
    with pytest.warns(framepipe.VideoWarning), pytest.raises(framepipe.Error, match="neither can any"):
        data[0]
    assert len(data.skipped) == 3
    assert [item["start"] for item in ClipDataset("@v/t.csv", length=1, size=8, start="", end="")] == ["2", "9", "May"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtyp": "float32"}, "dtyp"),
        ({"stride": 2, "fps": 8}, "exclude each other"),
        ({"stride": 0}, "clip-stride"),
        ({"every": 2}, "exclude each other"),
        ({"width": 8}, "sets width itself"),
        ({"crop": "centre"}, "crop is"),
        ({"short_side": 100}, "too small"),
        ({"flip": 50}, "chance"),
    ],
)
def test_mistakes_are_refused_at_once(clip, options, message):
    with pytest.raises(ValueError, match=message):
        ClipDataset(clip, **options)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_persistent_workers_give_the_same_items_and_report_skips(videos, method):
    (videos / "cats/broken.mp4").write_text("no video")
    options = {"length": 2, "size": 16, "crop": "random-resized", "flip": 0.5, "skip_errors": True}
    data, alone = ClipDataset(videos, **options), ClipDataset(videos, **options)
    data[0]
    loader = DataLoader(data, batch_size=5, num_workers=2 if method == "fork" else 1, persistent_workers=True, multiprocessing_context=method)
    for epoch in range(2):
        data.set_epoch(epoch)
        alone.set_epoch(epoch)
        with pytest.warns(framepipe.VideoWarning, match=r"skipped .*broken\.mp4"):
            wanted = default_collate(list(alone))
        (batch,) = loader
        assert same(batch, wanted) and torch.equal(batch["label"], wanted["label"])
    assert data.skipped == ["cats/broken"]
    with open("/proc/self/maps") as maps:
        (mapping,) = (line for line in maps if line.startswith(f"{batch['frames'].data_ptr():x}-"))
    assert "/dev/shm" not in mapping


def test_a_batch_stays_as_it_is_while_the_memory_of_others_is_used_again(videos):
    data = ClipDataset([{"path": "v/cats/a.mp4", "name": str(i)} for i in range(60)], length=2, size=16, crop="random-resized")
    held, files = {}, set()
    for number, batch in enumerate(DataLoader(data, batch_size=2, num_workers=1, multiprocessing_context="fork")):
        with open("/proc/self/maps") as maps:
            files |= {line.split()[4] for line in maps if line.startswith(f"{batch['frames'].data_ptr():x}-")}
        assert torch.equal(batch["frames"][0], data[2 * number]["frames"])
        if number % 7 == 0:
            held[2 * number + 1] = batch["frames"][1].numpy()
    assert all(numpy.array_equal(frames, data[index]["frames"]) for index, frames in held.items())
    assert len(held) <= len(files) < 20


@pytest.fixture
def faulty(videos, monkeypatch):
    """Adds a video on which the decoder crashes, and one on which it hangs."""
    for name, width in (("crash", 48), ("hang", 80)):
        ffmpeg("-f", "lavfi", "-i", f"testsrc2=s={width}x32:d=1", "-pix_fmt", "yuv420p", videos / "dogs" / f"{name}.mp4")
        monkeypatch.setenv(f"FAULTY_{name.upper()}_WIDTH", str(width))
    monkeypatch.setenv("LD_PRELOAD", str(ROOT / "build" / "faulty-decoder.so"))
    return videos


def test_an_error_in_a_worker_names_the_file(faulty):
    data = ClipDataset(faulty, length=8, size=8, stall_timeout=2)
    os.remove(faulty / "cats/a.mp4")
    items = iter(DataLoader(data, batch_size=None, sampler=[0, 3, 2], num_workers=1, multiprocessing_context="fork"))
    for message in (r"a\.mp4: No such file", r"crash\.mp4: the decoder"):
        with pytest.raises(framepipe.Error, match=message):
            next(items)
    assert next(items)["name"] == "dogs/c"


RANKS = """
import multiprocessing, sys, torch, torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler
from framepipe.torch import ClipDataset

def rank(number):
    dist.init_process_group("gloo", init_method=f"file://{sys.argv[1]}/../ranks", rank=number, world_size=2)
    data = ClipDataset(sys.argv[1], length=8, size=8, skip_errors=True, stall_timeout=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8 * 3 * 8 * 8, 2))
    steps = 0
    for batch in DataLoader(data, sampler=DistributedSampler(data, shuffle=False), num_workers=1, multiprocessing_context="fork"):
        torch.nn.functional.cross_entropy(model(batch["frames"].flatten(1) / 255), batch["label"]).backward()
        steps += 1
    skipped = [None, None]
    dist.all_gather_object(skipped, data.skipped)
    dist.destroy_process_group()
    assert (steps, {*skipped[0], *skipped[1]}) == (3, {"dogs/crash", "dogs/hang"}), (steps, skipped)

ranks = [multiprocessing.get_context("fork").Process(target=rank, args=[number]) for number in range(2)]
[each.start() for each in ranks]
[each.join() for each in ranks]
sys.exit(any(each.exitcode for each in ranks))
"""


def test_ranks_stay_in_step_past_a_crash_and_a_hang(faulty):
    done = subprocess.run(
        [sys.executable, "-c", RANKS, faulty], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, done.stderr
    assert "hang.mp4: the decoder made no progress" in done.stderr


def test_the_example_learns(tmp_path):
    for colour in ("red", "blue"):
        (tmp_path / colour).mkdir()
        ffmpeg("-f", "lavfi", "-i", f"color={colour}:s=48x32:d=1", tmp_path / colour / "0.mp4")
        for number in range(1, 4):
            shutil.copy(tmp_path / colour / "0.mp4", tmp_path / colour / f"{number}.mp4")
    said = subprocess.check_output([sys.executable, ROOT / "python/examples/train.py", tmp_path, tmp_path, "--size=16"], text=True, timeout=300)
    losses = [float(line.split()[-1]) for line in said.splitlines()[:-1]]
    assert len(losses) == 5 and losses[-1] < losses[0] / 2
    assert "8 of 8 validation clips are right" in said
