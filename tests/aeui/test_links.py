from aecore import load_data
from aecore.config.spec import RunSpec, resolve_config
from aecore.training.plan import Change
from aeui.links import Link, format_link, parse_link


def test_a_link_round_trips_settings_and_changes():
    overrides = {"hidden": (32,), "learning_rate": 0.00123456789, "tied": True}
    changes = (Change(7, "sparsity_target", 0.2),)
    link = Link(RunSpec("sparse", overrides, "fashion"), changes, "slow")
    parsed, errors = parse_link(format_link(link), "deep")
    schema = load_data("fashion").schema
    assert resolve_config(parsed.spec, schema) == resolve_config(link.spec, schema)
    assert (parsed.spec.dataset_id, parsed.pace, errors) == ("fashion", "slow", [])
    assert parsed.changes == changes


def test_valid_parameters_are_used_and_invalid_ones_are_named():
    query = {"latent": "0", "seed": "4", "pace": "warp", "changes": "x", "q": "1"}
    link, errors = parse_link(query, "deep")
    assert link.spec.overrides == {"seed": "4"}
    for name in ("latent", "pace", "changes", "'q'"):
        assert any(name in error for error in errors)
