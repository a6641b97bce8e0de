"""What surrounds every page."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from softmax_core.errors import LabError
from softmax_ui.server import warm_up
from softmax_ui.state.session import NotDownloaded
from softmax_ui.text import plain
from softmax_ui.widgets import downloads
from softmax_ui.widgets.browser import WEB, asset, mount


def show(page: StreamlitPage) -> None:
    icon = str(WEB / "icon.svg")
    st.set_page_config(page_title=f"{page.title} · Softmax Lab", page_icon=icon, layout="wide")
    st.logo(str(WEB / "logo.svg"))
    st.html(f"<style>{asset('style.css')}</style>")
    mount("history", "history", None)
    try:
        page.run()
    except NotDownloaded as missing:
        downloads.download_page(*missing.args)
    except LabError as error:
        st.error(plain(str(error)))
    finally:
        warm_up.after_first_page()
