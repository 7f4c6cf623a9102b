import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

from pulsegate import PulsegateError, load_model, predict
from pulsegate.models.model import list_shipped_models
from pulsegate.synthetic import synthetic_recording
from support.cli import run_cli
from support.e4 import write_e4, write_files

FUZZ_ROUNDS = 80

# Written by the first release. Never write it again: every later release must open it as it is.
FORMAT_1 = Path(__file__).parents[1] / "regression/format_1/small-siamese.pgm"


def read_members():
    with zipfile.ZipFile(FORMAT_1) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_with_manifest(path, **changes):
    files = read_members()
    return write_files(files | {"model.json": json.dumps(json.loads(files["model.json"]) | changes)}, path)


def test_a_file_of_format_version_1_opens_and_gives_the_same_outputs():
    model = load_model(FORMAT_1)
    inputs = {
        "bvp": (np.arange(2 * 1920 * 3).reshape(2, 1920, 3) % 37 - 18) / 8,
        "eda": (np.arange(2 * 120).reshape(2, 120) % 11) / 4,
    }
    assert (model.classes, model.front_end.split) == (("calm", "tense"), "emd")
    assert (model.run(inputs) * 1024).tolist() == [[3188, -14026], [2886, -13546]]
    assert {row["state"] for row in predict(synthetic_recording(60)[0], model)} <= {"calm", "tense"}


@pytest.mark.parametrize("name", list_shipped_models())
def test_saving_and_loading_changes_nothing(name, tmp_path):
    load_model(name).save(tmp_path / "once")
    load_model(tmp_path / "once").save(tmp_path / "twice")
    assert (tmp_path / "once").read_bytes() == (tmp_path / "twice").read_bytes()
    recording, _ = synthetic_recording(60)
    assert predict(recording, tmp_path / "twice") == predict(recording, name)


def replace_member(path, name, edit):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    return write_files(members | {name: edit(members[name])}, path.with_name("edited.zip"))


@pytest.mark.parametrize("name", list_shipped_models())
def test_the_probe_detects_weights_that_changed_in_a_valid_archive(name, tmp_path):
    def negate_array(data):
        content = io.BytesIO()
        np.save(content, -np.load(io.BytesIO(data)))
        return content.getvalue()

    load_model(name).save(tmp_path / "m.pgm")
    with zipfile.ZipFile(tmp_path / "m.pgm") as archive:
        weight_members = [member for member in archive.namelist() if member.endswith(".weights.npy")]
    assert len(weight_members) >= 4
    for member in weight_members:
        with pytest.raises(PulsegateError, match=r"edited\.zip: .* probe output .* expected .* got .* damaged"):
            load_model(replace_member(tmp_path / "m.pgm", member, negate_array))


def test_the_probe_detects_a_changed_input_scale(tmp_path):
    def double_scale(data):
        manifest = json.loads(data)
        manifest["classifier"]["description"]["layers"][0]["scale"] *= 2
        return json.dumps(manifest)

    load_model(FORMAT_1).save(tmp_path / "m.pgm")
    with pytest.raises(PulsegateError, match="probe output"):
        load_model(replace_member(tmp_path / "m.pgm", "model.json", double_scale))


def test_run_names_a_wrong_input():
    with pytest.raises(PulsegateError, match="takes the inputs bvp, eda, and got bvp"):
        load_model(FORMAT_1).run(np.zeros((1, 1920, 3)))
    with pytest.raises(PulsegateError, match=r"eda has shape \(1, 7\)"):
        load_model(FORMAT_1).run({"bvp": np.zeros((1, 1920, 3)), "eda": np.zeros((1, 7))})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"classes": ["a", "b", "c"]}, "3 classes for 2 logits"),
        ({"classes": ["a", "a"]}, "not distinct"),
        ({"front_end": {"name": "os", "settings": {}}}, "unknown front end 'os'"),
        ({"front_end": {"name": "siamese", "settings": {"split": "fft"}}}, "unknown split"),
        ({"classifier": {"kind": "pickle", "description": {}}}, "unknown kind of classifier"),
    ],
)
def test_a_wrong_description_is_rejected(tmp_path, changes, cause):
    with pytest.raises(PulsegateError, match=cause):
        load_model(write_with_manifest(tmp_path / "m.zip", **changes))


def test_a_pickled_array_is_not_loaded(tmp_path):
    content = io.BytesIO()
    np.save(content, np.array([{}], dtype=object))
    with pytest.raises(PulsegateError, match="an array of object"):
        load_model(write_files(read_members() | {"extra.npy": content.getvalue()}, tmp_path / "m.zip"))


def test_an_array_that_claims_to_be_huge_is_rejected(tmp_path):
    content = io.BytesIO()
    np.lib.format.write_array_header_1_0(content, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with pytest.raises(PulsegateError, match="damaged"):
        load_model(write_files(read_members() | {"extra.npy": content.getvalue()}, tmp_path / "m.zip"))


def iter_key_paths(value, path=()):
    yield path
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield from iter_key_paths(value[key], (*path, key))


def damage_manifest(files, rng):
    manifest = json.loads(files["model.json"])
    *parents, key = rng.choice(list(iter_key_paths(manifest))[1:])
    parent = manifest
    for step in parents:
        parent = parent[step]
    parent[key] = rng.choice(
        [None, -1, 0, 3, 10**7, 10**30, 0.5, float("nan"), True, "", "bvp", [], [[1]], {}, {"a": 1}]
    )
    return files | {"model.json": json.dumps(manifest)}


def damage_array(files, rng):
    name = rng.choice([name for name in files if name.endswith(".npy")])
    content = bytearray(files[name])
    content[rng.randrange(len(content))] = rng.randrange(256)
    return files | {name: bytes(content)}


@pytest.mark.slow
@pytest.mark.parametrize("damage", [damage_manifest, damage_array])
def test_a_fuzzed_model_works_or_is_rejected_in_one_line(tmp_path, damage):
    export, rng, exit_codes = write_e4(synthetic_recording(45)[0], tmp_path / "e4"), random.Random(0), set()
    for _ in range(FUZZ_ROUNDS):
        path = write_files(damage(read_members(), rng), tmp_path / "m.zip")
        for arguments in (["inspect", path], ["predict", export, "--model", path, "--rest", "0:40"]):
            result = run_cli(*arguments)
            assert len(result.stderr.splitlines()) == result.exit_code, result.stderr
            exit_codes.add(result.exit_code)
    assert exit_codes == {0, 1}
