import io
import json
import subprocess
import sys
import zipfile

import pytest
import torch
from safetensors.torch import load_file, save_file

from aecore import Config, LabError, Run, load_data, portable, train
from aecore.data.dataset import make_data
from aecore.models.flow import integrate_flow
from aecore.models.quantisation import quantise_code
from aecore.portable import export_bytes

BATCH_SIZES = (1, 2, 300)
# Executes the archive's README.txt with this package and unpickling disabled.
TORCH_ONLY_SCRIPT = f"""
import contextlib, pathlib, pickle, sys
import torch
from safetensors.torch import load_file, save_file

sys.modules["aecore"] = torch.load = pickle.load = pickle.loads = None
for directory in sys.argv[1:]:
    with contextlib.chdir(directory):
        results = {{}}
        for size in {BATCH_SIZES}:
            x, labels = (load_file("x")[name][:size] for name in ("x", "labels"))
            exec("\\n".join(pathlib.Path("README.txt").read_text().splitlines()[:2]))
            results |= {{f"z{{size}}": z.contiguous(), f"x{{size}}": x_hat.contiguous()}}
            if pathlib.Path("flow.pt2").exists():
                flow = torch.export.load("flow.pt2").module()
                results[f"flow{{size}}"] = flow(x[:, : z.shape[1]], labels).contiguous()
        save_file(results, "results")
"""


def create_colour_images():
    x = torch.rand(600, 3 * 9 * 6, generator=torch.Generator().manual_seed(0))
    fields = {"name": "colour", "kind": "images", "shape": (3, 9, 6), "classes": ("a", "b", "c")}
    return make_data(*x.split(300), *(torch.arange(600) % 3).split(300), **fields)


def create_runs():
    variational = Config(
        layers="convolutional", hidden="12-4", tied=True, bottleneck="gaussian", unit_decoder=True,
        epochs=1,
    )  # fmt: skip
    combined = Config.preset(
        "spatial", hidden=4, latent=2, bottleneck="vq", conditional=True, flow=True, epochs=2
    )
    top_k = Config(pretrain=True, hidden="16-8", sparsity="top-k", sparsity_target=0.3)
    pretraining = Run(top_k, load_data("swiss-roll"))
    pretraining.advance(steps=pretraining.plan.stages[1].stop)  # the last step of layer 2 of 3
    return {
        "convolutional, tied, variational": train(variational, create_colour_images()),
        "spatial, vq, conditional, flow": train(combined, create_colour_images()),
        "pretraining": pretraining,
    }


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    results = {}
    for kind, run in create_runs().items():
        directory = tmp_path_factory.mktemp("model")
        before = torch.get_rng_state()
        zipfile.ZipFile(io.BytesIO(export_bytes(run))).extractall(directory)
        assert torch.equal(torch.get_rng_state(), before)
        labels = torch.arange(len(run.data.test)) % 3
        save_file({"x": run.data.test.clone(), "labels": labels}, directory / "x")
        results[kind] = run, directory
    directories = [directory for _, directory in results.values()]
    subprocess.run([sys.executable, "-I", "-c", TORCH_ONLY_SCRIPT, *directories], check=True)
    return results


def test_exported_programs_match_the_run_at_any_batch_size(exports):
    for run, directory in exports.values():
        results = load_file(directory / "results")
        for batch_size in BATCH_SIZES:
            x = run.data.test[:batch_size]
            labels = torch.arange(len(x)) % 3
            z = run.snapshot.encode(x, labels)
            torch.testing.assert_close(results[f"z{batch_size}"], z)
            torch.testing.assert_close(results[f"x{batch_size}"], run.snapshot.decode(z, labels))
            if run.config.flow:
                path = integrate_flow(run.network.weights, x[:, : z.shape[1]], labels)
                expected = quantise_code(path[-1], run.network.weights["codebook"])
                torch.testing.assert_close(results[f"flow{batch_size}"], expected)


def test_the_archive_contains_the_preprocessing_and_no_pickle_or_local_path(exports):
    for run, directory in exports.values():
        preprocessing = json.loads((directory / "preprocessing.json").read_text())
        assert tuple(preprocessing["scale"]) == run.schema.scale
        for part in ("encoder", "decoder"):
            with zipfile.ZipFile(directory / f"{part}.pt2") as archive:
                for name in archive.namelist():
                    content = archive.read(name)
                    assert not (name.endswith((".pt", ".pkl")) and content)
                    assert b'"use_pickle": true' not in content
                    assert b"portable.py" not in content


def test_the_readme_states_the_step(exports):
    for run, directory in exports.values():
        assert f"step {run.step} of {run.plan.steps}." in (directory / "README.txt").read_text()


def test_an_export_during_pretraining_omits_the_untrained_layers(exports):
    run, directory = exports["pretraining"]
    assert 0 < run.step < run.plan.steps
    assert load_file(directory / "results")["z2"].shape == (2, 8)
    assert "2 of 3 layers" in (directory / "README.txt").read_text()


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (subprocess.CalledProcessError(3, "python", stderr=b"trace \xff"), "exited with status 3"),
        (subprocess.TimeoutExpired("python", 300, stderr=b"trace \xff"), "timed out after 300 s"),
    ],
)
def test_a_failed_export_logs_stderr(error, message, monkeypatch, caplog):
    def raise_error(*args, **kwargs):
        raise error

    run = Run(Config(), load_data("spiral"))
    monkeypatch.setattr(portable.subprocess, "run", raise_error)
    with pytest.raises(LabError, match=message):
        export_bytes(run)
    assert "stderr:\ntrace" in caplog.text
