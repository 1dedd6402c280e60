import streamlit as st

from aeui.sessions.comparison import Comparison
from aeui.sessions.navigation import PageOptions
from aeui.widgets.comparison import show_comparison
from aeui.widgets.navigation import is_navigating, write_address
from aeui.widgets.picker import inject_card_styles
from aeui.widgets.run_list import show_run_list
from aeui.widgets.sessions import get_session

TAB_KEY, TAB_LABELS = "compare.tab", ("Side by side", "My runs")

comparison = Comparison(get_session(PageOptions("compare")))


def compare_runs(run_ids: list[str]) -> None:
    comparison.open_link({"runs": ",".join(run_ids)})
    st.session_state[TAB_KEY] = TAB_LABELS[0]


inject_card_styles()
if is_navigating() and "runs" in st.query_params:
    comparison.open_link(st.query_params.to_dict())
if comparison.session.selected_run_ids is not None:
    write_address(comparison.get_address_query())
comparison_tab, list_tab = st.tabs(TAB_LABELS, key=TAB_KEY, on_change="rerun")
if list_tab.open:
    with list_tab:
        show_run_list(comparison.workspace, compare_runs)
else:
    with comparison_tab:
        show_comparison(comparison)
