"""The studies of the real CIFAR images, on small files in their format. No test asks the maker."""

import shutil
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pooch
import pytest
import torch
from transformers import BertConfig

from softmax_geometry.studies.closeness import cifar_10, cifar_100, cifar_files, resnets
from softmax_geometry.studies.closeness.cifar_files import whole_images
from softmax_geometry.studies.closeness.image_files import CIFAR_FILES
from softmax_geometry.studies.closeness.resnets import Embedder, Recipe
from softmax_geometry.studies.shared.training import seeded


@pytest.fixture
def folder(tmp_path, monkeypatch, rng):
    """Both data sets, with 100 images for training and 100 for testing."""
    monkeypatch.setattr(cifar_files, "IMAGES", (100, 100))
    (inner := tmp_path / "copy" / "binary").mkdir(parents=True)
    for data, parts in CIFAR_FILES.items():
        fine = np.arange(100) % cifar_files.LABELS[data]
        labels = np.c_[fine % 20, fine] if data == "cifar100" else fine[:, None]
        for names in parts:
            table = np.c_[labels, rng.integers(256, size=(100, 3072))].astype(np.uint8)
            for name, block in zip(names, np.split(table, len(names)), strict=True):
                block.tofile(inner / name)
    return inner.parent


def test_without_a_folder_the_archive_is_downloaded(folder, tmp_path, monkeypatch):
    shutil.make_archive(str(tmp_path / "cifar-100-binary"), "gztar", folder)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        address = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(cifar_files, "CIFAR", replace(cifar_files.CIFAR, address=address))
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            train, _ = whole_images("cifar100")
            with pytest.raises(ValueError, match=f"get it from {address}cifar-10-binary"):
                whole_images("cifar10")
        finally:
            server.shutdown()
    assert torch.equal(train.inputs, whole_images("cifar100", folder)[0].inputs)


@pytest.mark.parametrize(
    ("data", "name", "damage", "problem"),
    [
        ("cifar10", "data_batch_3.bin", None, "has no data_batch_3.bin"),
        ("cifar10", "test_batch.bin", lambda raw: raw[:-1], "whole records of 3073 bytes"),
        ("cifar10", "data_batch_5.bin", lambda raw: raw[:-3073], "there are 99 images"),
        ("cifar10", "test_batch.bin", lambda raw: b"\1" + raw[1:], "not equally frequent"),
        ("cifar100", "test.bin", lambda raw: bytes(len(raw)), "not equally frequent"),
        ("cifar100", "train.bin", lambda raw: b"\1" + raw[1:], "20 superclasses of five"),
    ],
)
def test_a_wrong_file_gets_one_line_with_the_address(folder, data, name, damage, problem):
    whole_images(data, folder)
    path = folder / "binary" / name
    if damage is None:
        path.unlink()
    else:
        path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=problem) as error:
        whole_images(data, folder)
    assert "\n" not in str(error.value)
    assert f"kriz/cifar-{data[5:]}-binary.tar.gz" in str(error.value)


@pytest.mark.parametrize(
    ("network", "stem", "weights", "side"),
    [
        ("resnet18", "imagenet", 11_176_512, 1),
        ("resnet18", "cifar", 11_176_512 - 64 * 3 * (49 - 9), 4),
        ("resnet50", "imagenet", 23_508_032, 1),
    ],
)
def test_the_papers_networks_have_the_standard_sizes(network, stem, weights, side):
    with torch.device("meta"):
        resnet = Embedder(network, 2, stem).resnet
        maps = resnet(torch.empty(2, 3, 32, 32)).last_hidden_state
    assert sum(parameter.numel() for parameter in resnet.parameters()) == weights
    assert maps.shape[2:] == (side, side)


def test_a_finished_embedding_does_not_depend_on_its_batch():
    with seeded(0):
        f, images = Embedder("resnet4", 3), torch.randn(6, 3, 8, 8)
    torch.testing.assert_close(f.finished(images)[:2], f.finished(images[:2]))


def test_pretrained_weights_are_read_and_left_in_training(tmp_path):
    saved = Embedder("resnet4", 3).resnet.to(memory_format=torch.contiguous_format)
    saved.save_pretrained(tmp_path / "resnet")
    read = Embedder(str(tmp_path / "resnet"), 3).resnet
    torch.testing.assert_close(read.state_dict(), saved.state_dict())
    assert all(module.training for module in read.modules())
    BertConfig().save_pretrained(tmp_path / "bert")
    with pytest.raises(ValueError, match="is not a ResNet"):
        Embedder(str(tmp_path / "bert"), 3)


@pytest.mark.parametrize(
    ("schedule", "distance"),
    [("constant", 10), ("cosine", 5.5), ("nielsen26", 6 * 0.001 + 2 + 2 * 0.995)],
)
def test_the_schedules_give_their_rates(schedule, distance):
    """Under a constant gradient, each of Adam's ten steps is as long as its rate."""
    line = torch.nn.Linear(1, 1, bias=False)
    start = line.weight.item()
    Recipe(2, 1.0, schedule, "float32").train(
        [line], lambda _: line.weight.sum(), 4, epochs=5, seed=0
    )
    assert start - line.weight.item() == pytest.approx(distance, abs=1e-4)


@pytest.mark.training
def test_students_differ_by_their_loss_and_their_copy_alone(folder):
    job = {"seed": 0, "width": 3, "teacher_epochs": 1, "student_epochs": 1, "subsets": 10}
    job |= {"teacher_network": "resnet4", "student_network": "resnet4", "batch": 50}
    rows = partial(cifar_100.STUDY.rows, device="cpu", folder=folder)
    kl, first, _, second = rows(job | {"students": ["kl-1", "l2"], "copies": 2})
    assert rows(job | {"students": ["l2"]}) == [first]
    assert (first["k"], first["m"], second["copy"]) == (100, 3, 1)
    assert len({row["logit_distance"] for row in (kl, first, second)}) == 3


@pytest.mark.training
def test_the_papers_resnet_trains_and_is_compared(folder):
    job = {"width": 2, "copies": 2, "network": "resnet18", "epochs": 1, "precision": "float32"}
    (row,) = cifar_10.STUDY.rows(job, device="cpu", folder=folder)
    assert np.shape(row["centres"]) == (10, 2)
    assert 0 < row["mean_cca"] < 1


@pytest.mark.parametrize(
    ("study", "change", "problem"),
    [
        (cifar_10, {"copies": 1}, "copies must be a whole number from 2 up"),
        (cifar_10, {"epochs": 0.5}, "epochs must be a whole number"),
        (cifar_10, {"stem": "cifar10"}, "stem must be one of imagenet, cifar"),
        (cifar_10, {"precision": "bf16"}, "precision must be one of"),
        (cifar_10, {"rate": "fast"}, "rate must be a positive number"),
        (cifar_10, {"batch": 11}, "leave one image over"),
        (cifar_100, {"schedule": "linear"}, "schedule must be one of"),
        (cifar_100, {"student_network": "resnet19"}, "a network is one of resnet4"),
        (cifar_100, {"students": ["l3"]}, "not 'l3'"),
    ],
)
def test_a_wrong_setting_is_named_before_any_training(monkeypatch, study, change, problem):
    monkeypatch.setattr(resnets, "fit", lambda *_, **__: pytest.fail("it began to train"))
    with pytest.raises(ValueError, match=problem):
        study.STUDY.rows({**study.STUDY.live, **change}, device="cpu")
