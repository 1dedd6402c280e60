import pytest
import torch

from aecore.analysis import codes
from tests.support.explore import create_explore_context, encode_all, make_named_table


@pytest.mark.parametrize("max_stored_values", [0, 10_000])
def test_chunks_give_the_codes_and_errors_of_one_batch(monkeypatch, max_stored_values):
    monkeypatch.setattr(codes, "VALUES_PER_CHUNK", 8 * 50)  # one chunk spans both splits
    monkeypatch.setattr(codes, "MAX_STORED_VALUES", max_stored_values)
    context = create_explore_context(make_named_table()[0])
    snapshot, data, expected = context.snapshot, context.data, encode_all(context)
    example_codes = codes.ExampleCodes(snapshot, torch.arange(300), snapshot.depth)
    assert (example_codes.stored is not None) == bool(max_stored_values)
    torch.testing.assert_close(example_codes.map_codes(torch.clone), expected)
    errors = (snapshot.decode(expected) - torch.cat([data.train, data.test])).square().sum(1)
    torch.testing.assert_close(codes.compute_squared_errors(snapshot, example_codes), errors)
