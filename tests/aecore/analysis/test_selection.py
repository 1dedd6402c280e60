from dataclasses import replace

import numpy as np
import torch

from aecore.analysis.selection import NameIndex, find_points_in_polygon
from tests.support.explore import make_named_table


def test_points_in_a_self_crossing_polygon_have_an_odd_winding_number():
    generator = np.random.default_rng(0)
    points, vertices = generator.normal(size=(2000, 2)), generator.normal(size=(15, 2))
    offsets = (vertices @ [1, 1j])[None] - (points @ [1, 1j])[:, None]
    winding_numbers = np.angle(np.roll(offsets, 1, 1) / offsets).sum(1) / (2 * np.pi)
    expected = winding_numbers.round() % 2 == 1
    mask = find_points_in_polygon(torch.tensor(points).float(), torch.tensor(vertices))
    assert 100 < expected.sum() < 1900 and (mask.numpy() == expected).all()


def test_search_ignores_case_and_ranks_equal_names_then_prefixes_first():
    data, _ = make_named_table(10)
    names = ("West Virginia", "Virginia Beach", "VIRGINIA", "Straße", "a.c", "abc", *[""] * 4)
    data = replace(data, origin=replace(data.origin, identifiers=names))
    index = NameIndex(data)

    def find_names(query):
        return [data.get_example_name(i) for i in index.find_examples(query).tolist()]

    assert find_names(" virginia") == ["VIRGINIA", "Virginia Beach", "West Virginia"]
    assert find_names("STRASSE") == ["Straße"] and find_names("a.c") == ["a.c"]
    assert find_names("row 10") == ["row 10"] and find_names("nobody") == []
