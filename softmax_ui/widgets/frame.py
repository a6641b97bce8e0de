"""What surrounds every page."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from softmax_core.errors import LabError
from softmax_ui.server import warm_up
from softmax_ui.server.app_server import LIVE_URL
from softmax_ui.state import session
from softmax_ui.state.session import NotDownloaded
from softmax_ui.state.url_state import follow_link
from softmax_ui.text import plain
from softmax_ui.widgets import downloads, whole_work
from softmax_ui.widgets.browser import WEB, asset, mount

# Pages that keep Train's settings in their URL, under a prefix if they have settings of their own.
CARRY_SETTINGS = {"compare": "", "data": "", "softmax": "train.", "regression": "train."}


def show(page: StreamlitPage) -> None:
    icon = str(WEB / "icon.svg")
    st.set_page_config(page_title=f"{page.title} · Softmax Lab", page_icon=icon, layout="wide")
    st.logo(str(WEB / "logo.svg"))
    st.html(f"<style>{asset('style.css')}</style>")
    mount("history", "history", None)
    follow_link(page.url_path)
    try:
        _run(page)
    except NotDownloaded as missing:
        downloads.download_page(*missing.args)
    except LabError as error:
        st.error(plain(str(error)))
    finally:
        warm_up.after_first_page()


def _run(page: StreamlitPage) -> None:
    tab = session.tab()
    tab.begin_rerun()
    mount("live", "live", {"url": f"{LIVE_URL}?tab={tab.token}"})
    try:
        whole_work.warn_guest()
        session.mode().publish()
        if page.url_path in CARRY_SETTINGS:
            session.carry_settings(CARRY_SETTINGS[page.url_path])
        page.run()
    finally:
        tab.end_rerun()
