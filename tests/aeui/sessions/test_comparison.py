import io

import numpy as np
import pytest
import torch

from aecore import LabError, Run
from aeui.export.report import create_report
from aeui.panels.base import PanelContext
from aeui.panels.comparison.spaces import get_space
from aeui.panels.layout import list_panel_keys
from aeui.service.embeddings import import_embedding
from aeui.sessions.comparison import Comparison
from aeui.sessions.navigation import PageOptions
from aeui.sessions.timeline import load_displayed_runs
from aeui.sessions.view_session import ViewSession
from tests.support.service import make_table_dataset, train_experiment


def open_comparison(workspace, *space_ids, **query):
    comparison = Comparison(ViewSession(workspace, "browser", PageOptions("compare")))
    comparison.open_link({"runs": ",".join(space_ids), **query})
    return comparison


def load_views(comparison):
    comparison.session.dispatch_command(comparison.create_content(lambda name, fraction: None))
    return load_displayed_runs(comparison.session)


def test_link_to_one_run_adds_pca_until_it_is_removed(workspace):
    run_id = train_experiment(workspace)
    comparison = open_comparison(workspace, run_id)
    assert comparison.list_space_ids() == [run_id, "pca"]
    comparison.select_spaces([run_id])
    query = comparison.get_address_query()
    assert open_comparison(workspace, query.pop("runs"), **query).list_space_ids() == [run_id]


def test_steps_and_layers_of_one_run(workspace):
    run_id = train_experiment(workspace)
    run = workspace.experiments.get_run(run_id)
    views = load_views(open_comparison(workspace, f"{run_id}.step5", f"{run_id}.layer1", run_id))
    assert [view.name for view in views] == ["deep 1, step 5", "deep 1, hidden 1", "deep 1"]
    earlier = Run(run.config, run.data, threads=run.threads)
    earlier.advance(steps=5)
    torch.testing.assert_close(get_space(views[0]).codes, earlier.snapshot.codes)
    assert [get_space(view).size for view in views] == [2, 8, 2]
    with pytest.raises(LabError, match="the run has 1 hidden layer"):
        load_views(open_comparison(workspace, f"{run_id}.layer2"))


def test_baseline_and_upload_are_compared_and_reported_only_on_their_data(workspace):
    data = make_table_dataset()
    run_id, other_id = train_experiment(workspace, dataset=data), train_experiment(workspace)
    np.save(file := io.BytesIO(), data.test.numpy())
    upload_id = import_embedding(workspace, data, "<b>.npy", file.getvalue())
    comparison = open_comparison(workspace, upload_id, "t-sne", run_id)
    views = load_views(comparison)
    assert [view.name for view in views] == ["deep 1", "<b>.npy", "t-SNE"]
    report = create_report(views, "", True).decode()
    assert "&lt;b&gt;.npy" in report and "<b>.npy" not in report
    assert "could not be drawn" not in report
    unfitted_layout = comparison.session.content.build_layout(PanelContext(views[:2]))
    assert "t-sne-placeholder" in map(str, list_panel_keys(unfitted_layout))
    assert open_comparison(workspace, other_id, upload_id).list_space_ids() == [other_id]
    assert "Upload it again" in open_comparison(workspace, run_id, "upload-0").list_problems()[0]


def test_other_seeds_are_found_among_stored_runs(workspace):
    run_id, *other_ids = (
        train_experiment(workspace, **settings)
        for settings in ({}, {"seed": 1}, {"seed": 2, "latent": 1}, {"seed": 3})
    )
    workspace.deletions.delete_experiment(other_ids[-1])
    for other_id in other_ids:
        workspace.experiments.save_experiment(other_id)
        workspace.cache.evict_run(other_id)
    view, _ = load_views(open_comparison(workspace, run_id))
    assert [result.plan.config.seed for result in view.other_seeds] == [1]
