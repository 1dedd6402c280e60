import torch

from aecore import Config, Run
from aeui.panels.flow.forward_pass import decode_selection, encode_selection
from aeui.panels.selection import decode_codes
from tests.support.panels import create_context, make_dataset_subset

SHAPES = make_dataset_subset("shapes")


def test_without_patch_noise_the_eraser_hides_what_its_stroke_covers():
    snapshot = Run(Config.preset("deep"), SHAPES).snapshot
    inputs = {"item": 3, "erasures": [[(0, 0.5), (1, 0.5)]]}
    encoded, expected = encode_selection(create_context(snapshot, inputs=inputs)), SHAPES.probe[3]
    expected = expected.view(20, 20).index_fill(0, torch.arange(8, 12), 0)
    assert encoded.x[0].equal(SHAPES.probe[3]) and encoded.corrupted.view(20, 20).equal(expected)
    assert encoded.hidden.sum() == 4 * 20


def test_the_decoder_of_a_quantised_model_gets_only_codebook_vectors():
    snapshot = Run(Config.preset("vq", hidden=8, latent=2, token_size=2), SHAPES).snapshot
    codebook, position = snapshot.network.weights["codebook"], torch.tensor([[0.3, -0.2]])
    nearest = codebook[torch.cdist(position, codebook).argmin(1)]
    context = create_context(snapshot, inputs={"item": 3, "pointer": {"x": 0.3, "y": -0.2}})
    assert decode_selection(context).code.equal(nearest)
    torch.testing.assert_close(decode_codes(context, position), snapshot.decode(nearest))
    assert encode_selection(context).code.equal(snapshot.codes[3:4])
