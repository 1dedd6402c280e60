import io

import pytest
from PIL import Image, ImageDraw

from aecore import Config, Run, load_data
from aeui.export.animation import create_training_gif


@pytest.fixture
def drawn_texts(monkeypatch):
    """Every string drawn on an image during the test."""
    texts, draw_text = [], ImageDraw.ImageDraw.text

    def record_text(canvas, position, text, *args):
        texts.append(text)
        draw_text(canvas, position, text, *args)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", record_text)
    return texts


def test_each_frame_states_its_step_up_to_the_runs_step(drawn_texts):
    run = Run(Config.preset("deep", hidden="8"), load_data("spiral"))
    run.advance(steps=5)
    assert Image.open(io.BytesIO(create_training_gif(run))).n_frames == 6
    steps = [text.partition(",")[0] for text in drawn_texts if text.startswith("step")]
    assert steps == [f"step {step}" for step in range(6)]


@pytest.mark.parametrize("pretrain", [False, True])
def test_a_classifier_shows_reconstructions_only_while_pretraining(pretrain, drawn_texts):
    config = Config.preset("stacked", hidden="8", latent=4, epochs=1, pretrain=pretrain)
    run = Run(config, load_data("shapes"))
    run.advance()
    create_training_gif(run)
    assert ("Reconstructions" in drawn_texts) == pretrain
    assert drawn_texts[-3:-1] == ["Latent space, by true class", "By predicted class"]
