"""The pages in a real Chromium: the viewer, downloads, a narrow window and print."""

import io
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from cudr import Circuit
from cudr.cli import main
from cudr.files.tables import read_table

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)


@pytest.fixture(scope="module")
def run(tiny_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    options = "--data.relations=[Reason,Result] --data.frameworks=[grid] --data.discovery_pairs=4"
    options += " --data.evaluation_pairs=4 --analysis.method=eap --analysis.sizes=[2,5,10,20,30,40]"
    main(
        [
            "validate",
            "--config=discover",
            f"--model.name={tiny_folder}",
            f"--out={out}",
            *options.split(),
        ]
    )
    return out


@pytest.fixture
def page(browser, run):
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request))
    page.goto((run / "report.html").as_uri())
    yield page
    page.close()
    assert not faults


def listed(page, column=1):
    return page.locator(f".edges td:nth-child({column + 1})").all_text_contents()


def a_head(page):
    return page.locator('.viewer g[aria-label^="A"]').first


@pytest.mark.parametrize("by", ["pointer", "keyboard"])
def test_selecting_a_head_shows_its_edges_effects_and_attention(page, run, by):
    everything, head = listed(page), a_head(page)
    name = head.get_attribute("aria-label")
    head.click() if by == "pointer" else head.press("Enter")
    assert listed(page) == [edge for edge in everything if name in edge] != []
    row = next(row for row in Circuit.load(run, "Reason").heads() if row["node"] == name)
    expect(page.locator(".node")).to_contain_text(f"{abs(row['direct_effect']):.3g}")
    expect(page.locator(".node")).to_contain_text("first_argument")
    expect(page.locator(".node .prompt").first).to_contain_text("Please finish the discourse")
    head.press("Escape")
    assert listed(page) == everything


def test_the_list_sorts_and_the_readout_lets_go(page):
    page.get_by_role("button", name="Effect").click()
    effects = list(map(float, listed(page, 2)))
    assert effects == sorted(effects, reverse=True)
    page.locator(".edges tbody tr").first.hover()
    expect(page.locator(".readout")).to_contain_text(listed(page)[0])
    page.locator("h1").hover()
    expect(page.locator(".readout")).to_contain_text("Point at an edge")


def test_after_back_the_controls_name_the_circuit_that_is_drawn(page, run):
    page.select_option("[name=circuit]", "1")
    page.goto((run / "figures/curves--grid.svg").as_uri())
    page.go_back()
    page.wait_for_timeout(100)
    task = page.locator("[name=circuit] option:checked").text_content().split()[-1]
    assert listed(page)[:10] == list(Circuit.load(run, task).top(10))


def test_downloads_are_the_files_and_the_view(page, run):
    def downloaded(button):
        with page.expect_download() as download:
            button.click()
        return download.value.path().read_bytes()

    page.select_option("[name=size]", "10")
    view = ElementTree.fromstring(downloaded(page.get_by_role("button", name="Save this view")))
    assert len(view.findall("{*}path")) == 10
    for name in ("figures/curves--grid.pdf", "tables/curves--grid.tex"):
        link = page.locator(f'a[download="{name.split("/")[1]}"]')
        assert downloaded(link) == (run / name).read_bytes()


def test_a_narrow_window_scrolls_figures_and_not_the_page(page):
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.locator(".picture img").last.bounding_box()["width"] > 600


def test_print_loses_no_column_and_no_folded_table(page):
    assert page.locator("details:not([open])").count() > 0
    page.set_viewport_size({"width": 700, "height": 1000})  # as A4 is, within its margins
    page.emulate_media(media="print")
    printed = PdfReader(io.BytesIO(page.pdf(format="A4")))
    assert "The other circuits" in (text := "".join(p.extract_text() for p in printed.pages))
    assert "random" in text.partition("The other circuits")[2]
    edges = page.locator("table").evaluate_all(
        "all => all.map(t => t.getBoundingClientRect().right)"
    )
    assert max(edges) <= 700


def test_a_circuit_shows_itself_in_a_notebook(page, run):
    page.set_content(Circuit.load(run, "Result")._repr_html_())
    a_head(frame := page.frame_locator("iframe")).click()
    expect(frame.locator(".node")).to_contain_text("Direct effect")


def test_points_name_their_verbs_and_tables_have_exact_p_values(page, fixtures, tmp_path):
    shutil.copy(fixtures / "stored/v1/statistics.json", tmp_path)
    main(["report", str(tmp_path)])
    page.goto((tmp_path / "report.html").as_uri())
    names = page.locator(".picture svg title").all_text_contents()
    assert {"feared", "bored"} <= {verb for name in names for verb in name.split(", ")}
    row = read_table(tmp_path / "tables/causality--coreference.csv", ["Data"]).rows[-1]
    assert float(row["Verb type × connective χ²(1), p"]) == pytest.approx(0.6218508)
    assert float(row["r between biases, low"]) < float(row["r between biases"]) < 0
