"""The upload page in Chromium. The `page` fixture fails on console errors and outside requests."""

import polars as pl
from browser import chromium, page  # noqa: F401
from playwright.sync_api import expect
from service.servers import serving

import rumorshape as rs
from rumorshape.service.web import Access

HOSTILE = "</script><script>alert(1)</script>"
EVENTS = rs.simulate(3, 200).with_columns(pl.col("cascade").replace("c1", HOSTILE))


def choose(page, text, name="<b>events.csv"):  # noqa: F811
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def forgive(page, status):  # noqa: F811
    assert [str(status) in fault for fault in page.faults] == [True]
    page.faults.clear()


def test_a_dropped_file_gets_its_report_and_a_bad_one_its_message(page):  # noqa: F811
    with serving() as client:
        page.goto(str(client.base_url))
        choose(page, "post,parent,time\na,,<i>soon\n")
        expect(page.get_by_role("alert")).to_contain_text("<b>events.csv line 2")
        forgive(page, 400)

        dropped = page.evaluate_handle(
            "text => { const d = new DataTransfer(); d.items.add(new File([text], 'e.csv')); return d }",
            EVENTS.write_csv(),
        )
        page.dispatch_event("#zone", "drop", {"dataTransfer": dropped})
        report = page.frame_locator("iframe")
        report.locator("#charts[aria-busy=false]").wait_for(state="attached")
        expect(report.locator("#rows tbody")).to_have_count(3)
        expect(report.locator("#rows")).to_contain_text(HOSTILE[:15])
        with page.expect_download() as saved:
            page.get_by_text("Save the report").click()
        assert saved.value.suggested_filename == "e-report.html"
        assert (
            saved.value.path().read_text()
            == client.post("/report?filename=e.csv", content=EVENTS.write_csv()).text
        )

        page.get_by_text("Another file").press("Enter")
        expect(page.get_by_text("Choose a file")).to_be_focused()


def test_the_page_asks_for_the_token_and_passes_options(page):  # noqa: F811
    with serving(access=Access(token="open sesame")) as client:
        page.goto(str(client.base_url))
        choose(page, EVENTS.rename({"time": "zeit"}).write_csv())
        expect(page.get_by_label("Access token")).to_be_focused()
        page.keyboard.type("guess\n")
        expect(page.get_by_role("alert")).to_have_text("That access token is wrong.")
        forgive(page, 401)
        page.get_by_label("Access token").fill("open sesame")
        page.get_by_text("Options", exact=True).click()
        page.get_by_label("Columns").fill("time=zeit, user=user")
        page.get_by_text("Try again").click()
        expect(page.frame_locator("iframe").locator("#rows tbody")).to_have_count(3, timeout=60_000)
