"""The manual's examples run, its links lead somewhere, and it lists every setting."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from softmax_core import TrainConfig, save_model, train
from softmax_core.settings import SETTINGS
from softmax_ui.cli import build_parser, main
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def readers_folder(tmp_path, monkeypatch, fashion):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    images, kinds = fashion.test.inputs[:, 0], np.arange(90) % 3
    Image.fromarray(images[0]).save("shoe.png")
    for n in range(24):
        (folder := tmp_path / "pets" / ("cats", "dogs")[n % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[n]).save(folder / f"{n}.png")
    length, width = np.random.default_rng(0).normal(kinds, 0.4, (2, 90))
    species = np.array(["rose", "iris", "lily"])[kinds]
    pd.DataFrame({"length": length, "width": width, "species": species}).to_csv(
        "flowers.csv", index=False
    )
    save_model(train(fashion, TrainConfig(epochs=1)), "model.safetensors")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") or blocks(p, "console")], ids=lambda p: p.name
)
def test_examples_run(page, readers_folder):
    for line in "".join(blocks(page, "console")).splitlines():
        assert main(shlex.split(line.removeprefix("$ softmax-lab"))) == 0, line
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            words = [re.sub(r"[^\w -]", "", heading.lower()) for heading in headings]
            assert anchor in [heading.replace(" ", "-") for heading in words], link


def test_the_reference_lists_every_setting_and_choice():
    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    for name, setting in SETTINGS.items():
        (line,) = re.findall(rf"^\| `{name}` .*", text, re.MULTILINE)
        assert all(f"`{choice}`" in line for choice in setting.choices)


def test_the_reference_lists_every_flag_and_variable():
    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    parser = build_parser()
    commands = parser._subparsers._group_actions[0].choices.values()
    usage = " ".join(each.format_usage() for each in (parser, *commands))
    settings = {f"--{name.replace('_', '-')}" for name in SETTINGS}
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("softmax_*/**/*.py"))
    names = {*re.findall(r"--[a-z-]+", usage), *re.findall(r"SOFTMAX_LAB_[A-Z_]+", source)}
    assert len(names) > 30 and not [name for name in names - settings if name not in text]
