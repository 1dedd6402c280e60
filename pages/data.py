import streamlit as st

from aecore import LabError
from aecore.data.limits import MAX_BYTES
from aecore.paths import ASSETS_DIRECTORY
from aeui.widgets.context import escape_markdown, get_workspace, show_notifications
from aeui.widgets.dataset_cards import show_built_in_cards, show_uploaded_cards
from aeui.widgets.picker import inject_card_styles
from aeui.widgets.upload import show_upload_form

workspace = get_workspace()

inject_card_styles()
show_notifications()
st.subheader("Your own data", anchor=False)
st.caption(
    "A table (CSV, TSV, txt, xlsx, Parquet, gzip), word vectors, an array (npy, npz), several "
    f"images, or a zip of images whose folders name the classes. Up to {MAX_BYTES // 10**6} MB."
)
with st.container():  # one element, so that a preview does not remount the cards below it
    try:
        show_upload_form(workspace)
    except LabError as error:
        st.error(escape_markdown(str(error)))
show_uploaded_cards(workspace)
st.subheader("Built in", anchor=False)
show_built_in_cards(workspace)
st.html(ASSETS_DIRECTORY / "data_page" / "dropzone_role.html", unsafe_allow_javascript=True)
