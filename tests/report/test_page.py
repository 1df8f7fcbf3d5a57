import polars as pl
import pytest
from browser import chromium, page  # noqa: F401

import rumorshape as rs
from rumorshape import report
from rumorshape.report import details

# ruff: noqa: F811

MARKUP = ["<script>", "</script><script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "<!--"]


@pytest.fixture(scope="module")
def html(cascades, detector):
    return report.render(cascades, detector)


@pytest.fixture(scope="module")
def scores(cascades):
    return rs.score(cascades)


@pytest.fixture
def show(page, tmp_path):
    def show(html):
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        drawn(page)

    return show


def drawn(page):
    page.wait_for_selector("#charts[aria-busy=false]", state="attached")
    return [figure.get_attribute("id") for figure in page.locator("figure:visible:has(svg)").all()]


def listed(page):
    return page.locator("#rows .name").all_text_contents()


def choose(page, name):
    page.fill("#search", name)
    page.locator("#rows").get_by_title(name, exact=True).click()
    return drawn(page)


def test_the_queue_pages_sorts_and_filters(page, show, html, scores):
    show(html)
    ids = scores["cascade"].to_list()
    assert listed(page) == ids[:25]
    assert page.inner_text("#rows .score b") == f"{scores['p_false'][0]:.0%}"
    page.click("#later")
    assert listed(page) == ids[25:]

    page.click("#rows button[value=posts]")
    assert (
        listed(page) == scores.sort("posts", descending=True, maintain_order=True)["cascade"].to_list()[:25]
    )
    page.click("#rows button[value=score]")
    page.click("#rows button[value=score]")
    assert listed(page)[0] == scores.sort("p_false", nulls_last=True)["cascade"][0]
    assert page.inner_text("th[aria-sort=ascending]") == "Score"

    page.select_option("#show", "Out of scope")
    assert set(listed(page)) == set(scores.filter(pl.col("status") != "ok")["cascade"])
    page.fill("#search", "PAIR")
    assert listed(page) == ["pair"]
    page.fill("#fewest", "3")
    assert page.inner_text("#count") == "Nothing matches."


def test_the_charts_follow_the_selection(page, show, html, scores):
    show(html)
    everything = ["tree", "deciding", "horizons", "growth", "compartments"]
    assert drawn(page) == everything
    first = page.inner_html("#charts")
    assert choose(page, "lone") == ["tree"]
    assert "Out of the detector's scope" in page.inner_text("#cascade")
    assert choose(page, "pair") == ["tree", "growth"]

    row = scores.row(3, named=True)
    assert choose(page, row["cascade"]) == everything
    assert row["why"] in page.inner_text("#cascade")
    assert page.locator("#tree .mark-symbol.role-mark path").count() == min(row["posts"], 1500)
    assert page.locator("#horizons .role-mark text").all_text_contents()[-1] == f"{row['p_false']:.0%}"
    assert page.inner_html("#charts") != first


def test_the_keyboard_reaches_every_row(page, show, html, scores):
    show(html)
    for _ in range(11):  # the repairs, three filters and six columns come first
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#cascade h2") == scores["cascade"][1]
    page.keyboard.press("End")
    assert page.inner_text("#cascade h2") == page.inner_text(":focus") == scores["cascade"][-1]
    page.keyboard.press("Enter")
    assert page.get_attribute(":focus", "id") == "detail"
    page.keyboard.press("Escape")
    assert page.inner_text(":focus") == scores["cascade"][-1]


def test_a_story_leads_to_its_cascades(page, show, cascades, detector, stories, scores):
    show(report.render(cascades, detector, stories=stories))
    assert listed(page) == rs.score(cascades, stories=stories)["story"].to_list()
    members = scores.join(stories.filter(story="s3"), on="cascade", maintain_order="left")[
        "cascade"
    ].to_list()
    choose(page, "s3")
    assert page.locator(".member bdi").all_text_contents() == members[:5]
    page.locator(".member").nth(1).click()
    assert (page.inner_text("#story h2"), page.inner_text("#cascade h2")) == ("s3", members[1])
    page.get_by_text("List 8 cascades in the queue").click()
    assert listed(page) == members
    page.get_by_text("Show all cascades").click()
    assert listed(page) == scores["cascade"].to_list()[:25]


def test_ids_labels_stories_and_file_names_stay_text(page, show, tmp_path):
    renamed = pl.col("cascade").replace({f"c{n + 1}": name for n, name in enumerate(MARKUP)})
    source = tmp_path / "<img src=x>.csv"
    rs.simulate(24, 150).with_columns(renamed).write_csv(source)
    cascades = rs.read(source)
    labels = pl.DataFrame({"cascade": cascades.ids, "label": MARKUP[1:3] * 12})
    own = rs.train(cascades, labels, suspect=MARKUP[1], horizons=["4h"], jobs=1)
    html = report.render(cascades, own, stories=pl.DataFrame({"cascade": MARKUP, "story": MARKUP[::-1]}))
    show(html)
    for story, cascade in zip(MARKUP, MARKUP[::-1], strict=True):
        choose(page, story)
        assert (page.inner_text("#story h2"), page.inner_text("#cascade h2")) == (story, cascade)
    assert set(page.locator("#cascade .probabilities th").all_text_contents()) == set(MARKUP[1:3])
    assert "</script>" in page.text_content("#deciding svg")
    assert page.title() == "What to check first: <img src=x>.csv"
    assert page.locator("img").count() == 0
    assert page.locator("script:not([type='application/json'])").count() == 2


def test_the_policy_stops_a_script_that_is_not_the_reports_own(page, show, html):
    show(html.replace("<main>", "<script>window.ran = true</script><main>"))
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in page.faults.pop()


def test_a_row_without_charts_says_so_and_keeps_its_link(page, show, events, detector, monkeypatch):
    monkeypatch.setattr(details, "MOST_CASCADES", 1)
    show(report.render(rs.read(events.with_columns(cascade="t3_" + pl.col("cascade"))), detector))
    assert not page.is_visible("#no-charts")
    assert choose(page, "t3_pair") == []
    assert page.is_visible("#no-charts")
    assert page.get_attribute("#cascade a", "href") == "https://www.reddit.com/comments/pair"


def test_nothing_overflows_a_phone(page, show, html):
    show(html)
    page.set_viewport_size({"width": 360, "height": 740})
    page.click("#method summary")
    page.locator("#rows .name").nth(2).click()
    drawn(page)
    assert 0 <= page.locator("#cascade h2").bounding_box()["y"] < 740
    for element in ("html", ".scroller", "#detail"):
        assert page.eval_on_selector(element, "it => it.scrollWidth <= it.clientWidth"), element
    assert all(int(svg.get_attribute("width")) < 360 for svg in page.locator(".plot svg").all())
