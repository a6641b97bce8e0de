"""What the pages say while a data set is on its way, or could not be had."""

from functools import partial

import streamlit as st

from softmax_core.data.builtin.mnist import FULL, SAMPLE, TITLES
from softmax_ui.server.app_server import services
from softmax_ui.state.url_state import UrlState
from softmax_ui.text import plain
from softmax_ui.widgets import progress


def download_page(choices: UrlState) -> None:
    name, builtin = choices["data"], services().builtin
    st.title(TITLES[name])
    download = builtin.downloads[name]
    if download.error:
        st.error(plain(download.error))
        st.button("Try again", on_click=builtin.retry, args=(name,), type="primary")
    else:
        st.write("This data set is not on this machine yet. It is downloaded once, and kept.")
        progress.bar(download)
    st.button("Use the Fashion-MNIST sample", on_click=partial(choices.set, data=SAMPLE))


def sample_notice(choices: UrlState) -> None:
    """The sample must never pass for the full set."""
    builtin = services().builtin
    if choices["data"] != SAMPLE:
        return
    if builtin.get(FULL):
        use_full = partial(choices.set, data=FULL)
        label = "This is the sample. Use the full set"
        st.button(label, on_click=use_full, type="tertiary", icon=":material/database:")
    elif error := builtin.downloads[FULL].error:
        with st.expander("This is the sample. Get the full set"):
            st.caption(plain(error))
            st.button("Try again", on_click=builtin.retry, args=(FULL,))
    else:
        st.caption("This is the sample. The full set is on its way.")
        progress.bar(builtin.downloads[FULL], name="download")
