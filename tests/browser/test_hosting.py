"""Where courses run: behind nginx or Jupyter, inside another site's frame, and without cookies."""

import re

import pytest
from playwright.sync_api import expect

from softmax_core import TrainConfig, train
from softmax_core.storage.runs import RunStore
from tests.browser.driver import button, download, open_page, upload
from tests.browser.proxies import MANUAL, jupyter, nginx
from tests.browser.steps import SAMPLE, add_data, run_row, status, train_and_save

CURVES = ".js-plotly-plot .scatterlayer .js-line"
NOT_KEPT = "Your work ends when you reload"
QUICK = f"{SAMPLE}&next_epochs=1"


@pytest.fixture(scope="module")
def app(serve, tmp_path_factory):
    for_frames = dict(re.findall(r"(STREAMLIT_SERVER_XSRF\w+)=(\w+)", MANUAL))
    with serve(tmp_path_factory.mktemp("home"), SOFTMAX_LAB_SHARED="1", **for_frames) as app:
        yield app


def test_every_route_works_under_a_stripped_prefix(app, visit, tmp_path, fruit_csv):
    with nginx(tmp_path, app) as url:
        page = visit(f"{url}/gallery?{SAMPLE}")
        expect(page.locator(".sl-tile")).to_have_count(48)
        add_data(page, fruit_csv)
        train_and_save(page)
        expect(page.locator(CURVES).first).to_be_attached()
        page.reload()
        open_page(page, "Compare")
        expect(run_row(page, "fruit.csv")).to_be_visible()
        expect(page.get_by_text("until 180 days after your last visit")).to_be_visible()
        expect(page.get_by_text(NOT_KEPT)).to_have_count(0)
        ours = [c for c in page.context.cookies() if c["name"].startswith("softmax")]
        assert [cookie["path"] for cookie in ours] == ["/lab"]


def test_charts_and_figures_that_cannot_load_say_so(app, visit, tmp_path):
    with nginx(tmp_path, app, beside="location /lab/softmax-lab/ { return 404; }") as url:
        page = visit(f"{url}/?{SAMPLE}")
        said = "([part, text]) => getComputedStyle(document.querySelector(part) ?? document.body, \
            '::before').content.includes(text)"
        page.wait_for_function(said, arg=[".sl-charts", "could not be loaded"])
        page.wait_for_function(said, arg=["[data-part$=status]", "live connection"])


def test_one_person_gets_their_own_workspace_through_jupyter(serve, visit, tmp_path, sample):
    RunStore(home := tmp_path / "home").save(train(sample, TrainConfig(epochs=2)), "From my shell")
    with serve(home, SOFTMAX_LAB_TOKEN="open sesame") as app, jupyter(tmp_path, app) as url:
        page = visit(url.partition("/proxy")[0] + "/api/me?token=hub")
        page.goto(f"{url}/?{QUICK}")
        for token in ("open barley", "open sesame"):
            page.get_by_label(re.compile("token")).fill(token)
            page.get_by_role("button", name="Open the lab").click()
        expect(status(page)).to_be_visible()
        expect(page).to_have_url(re.compile(r"/proxy/\d+/?\?(?!.*sesame).*next_epochs=1"))
        button(page, "Train").click()
        expect(status(page)).to_contain_text("Finished")
        expect(page.locator(CURVES).first).to_be_attached()
        open_page(page, "Compare")
        page.reload()
        expect(run_row(page, "From my shell")).to_be_visible()
        # Another user of the same machine can reach the port, but has no token.
        expect(visit(f"{app.url}/compare").get_by_text("needs its token")).to_be_visible()


def test_without_cookies_a_visitor_is_told_and_can_take_their_work(app, visit, tmp_path):
    with nginx(tmp_path, app, inside='proxy_set_header Cookie "";') as url:
        page = visit(f"{url}/?{QUICK}")
        expect(page.get_by_text(NOT_KEPT)).to_be_visible()
        train_and_save(page)
        open_page(page, "Compare")
        (file := tmp_path / "ada.zip").write_bytes(download(page, "Download all").read_bytes())

    teacher = visit(f"{app.url}/compare")
    button(teacher, "Open a file").click()
    upload(teacher, file)
    expect(teacher.get_by_text("Opened 1 run and 0 data sets.")).to_be_visible()
    expect(run_row(teacher, "ada: ")).to_contain_text("Fashion-MNIST sample")


def test_work_outlasts_a_reload_inside_another_sites_frame(app, visit, tmp_path, fruit_csv):
    """To a browser, localhost and 127.0.0.1 are two sites."""
    around = f"<iframe src='{app.url}/data' width=1340 height=740></iframe>"
    host = f'location /space {{ default_type text/html; return 200 "{around}"; }}'
    with nginx(tmp_path, app, beside=host) as url:
        page = visit(url.replace("127.0.0.1", "localhost").replace("/lab", "/space"))
        upload(frame := page.frame_locator("iframe"), fruit_csv)
        button(frame, "Use this data").click()
        expect(status(frame)).to_contain_text("Ready")
        page.reload()
        expect(frame.get_by_role("row", name="fruit.csv")).to_be_visible()
        expect(frame.get_by_text(NOT_KEPT)).to_have_count(0)
