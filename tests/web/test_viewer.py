"""The dataset viewer, in Chromium."""

import re
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import imitate
from imitate.core.episode import Episode
from imitate.core.spec import Feature, Spec
from imitate.data.annotations import annotations_path
from imitate.data.dataset import Dataset, Entry
from imitate.data.store import Store
from imitate.web.server import serving
from imitate.web.viewer import Viewer
from tests.web.driving import PATIENCE_MS

expect.set_options(timeout=PATIENCE_MS)

MARKUP = "<img src=x onerror=alert(1)>"
STEPS = 70
SPEC = Spec(
    {"eye": Feature("image", (32, 48, 3), "uint8"), MARKUP: Feature("vector", (20,), "float64")},
    Feature("vector", (2,), "float64", names=("push", MARKUP), units=("m", "1")),
    rate=100,
)


def counting(number):
    """At step t the picture's red is 3t, the action is (t, number), and component c is 100c + t."""
    time = np.arange(STEPS + 1)
    frames = np.zeros((STEPS + 1, 32, 48, 3), np.uint8)
    frames[..., 0] = 3 * time[:, None, None]
    return Episode(
        {"eye": frames, MARKUP: 100.0 * np.arange(20) + time[:, None]},
        np.stack([time[:-1], np.full(STEPS, number)], axis=1).astype(float),
        success=number != 1,
        acted_by=np.where(time[:-1] < 40, "policy", "person"),
    )


@pytest.fixture
def demos(tmp_path):
    store = Store(tmp_path / "demos", SPEC, None)
    for number in range(3):
        store.append(counting(number))
    return imitate.open_dataset(tmp_path / "demos")


@pytest.fixture
def view(chromium):
    """Opens a Dataset's page, and fails the test if its script throws."""
    errors = []

    def open_page(dataset):
        link = held.enter_context(serving("viewer.html", Viewer(dataset).routes()))
        page = held.enter_context(chromium.new_context()).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(link)
        expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
        return page

    with ExitStack() as held:
        yield open_page
    assert not errors


def readings(page, plot):
    return page.locator("article").nth(plot).locator("output")


def shown_step(page):
    """As told by the picture alone."""
    expect(page.locator("figure")).to_have_attribute("aria-busy", "false")
    red = "canvas => canvas.getContext('2d').getImageData(20, 15, 1, 1).data[0]"
    return round(page.locator("figure canvas").evaluate(red) / 3)


def in_memory(tmp_path, spec, entries, episode):
    return Dataset(tmp_path / "made-up", "test", spec, None, entries, {}, lambda _: episode)


def test_picture_and_plots_follow_the_scrubber_the_keys_and_a_click(view, demos):
    page = view(demos)
    page.locator("#scrubber").fill("45")
    expect(readings(page, 0)).to_have_text(["45", "0"])
    expect(page.locator("#moment")).to_have_text("0.45 s · person")
    assert shown_step(page) == 45

    page.keyboard.press("Shift+ArrowLeft")
    expect(readings(page, 0)).to_have_text(["35", "0"])
    expect(page.locator("#moment")).to_have_text("0.35 s · policy")
    assert shown_step(page) == 35

    chart = page.locator(".chart").first
    chart.click(position={"x": chart.bounding_box()["width"] / 10, "y": 20})
    expect(readings(page, 0)).to_have_text(["7", "0"])
    assert shown_step(page) == 7


def test_playing_ends_on_the_final_observation(view, demos):
    page = view(demos)
    page.keyboard.press("Space")
    expect(page.locator("#step")).to_have_text("70 / 70")
    expect(page.locator("#play-label")).to_have_text("Play")
    expect(readings(page, 0)).to_have_text(["–", "–"])
    assert shown_step(page) == 70


def test_names_stay_text_and_a_wide_vector_keeps_its_page(view, demos):
    page = view(demos)
    expect(page.locator("article").first.locator(".legend span")).to_have_text(["push (m)", MARKUP])
    expect(page.locator("h3").nth(1)).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0
    page.get_by_label("Components").select_option("16–19 of 20")
    page.keyboard.press("ArrowDown")
    expect(readings(page, 0)).to_have_text(["0", "1"])
    expect(readings(page, 1)).to_have_text(["1600", "1700", "1800", "1900"])


def test_marks_are_saved_shown_again_and_taken_back(view, demos):
    page, ids = view(demos), demos.ids()
    for key in ["g", "ArrowDown", "b", "ArrowDown", "b", "b", "g"]:
        page.keyboard.press(key)
    expect(page.locator(".mark")).to_have_text(["good", "bad", "good"])
    page.keyboard.press("g")
    expect(page.locator("#good-count")).to_have_text("1")
    assert imitate.open_dataset(demos.path).marks == {ids[0]: "good", ids[1]: "bad"}

    expect(readings(page, 0)).to_have_text(["0", "2"])
    page.reload()
    expect(page.locator("#episode")).to_have_text(ids[2])
    page.locator("#filter").select_option("Bad")
    expect(page.locator("#rows .id")).to_have_text([ids[1]])
    expect(page.locator("#rows .failure")).to_have_count(1)


def test_a_mark_that_cannot_be_saved_is_not_shown_as_saved(view, demos):
    page = view(demos)
    annotations_path(demos).mkdir()
    page.keyboard.press("b")
    expect(page.locator("#error")).to_contain_text("The mark is not saved")
    expect(page.locator("#bad-count")).to_have_text("0")


def test_a_damaged_episode_shows_its_error_and_the_rest_still_open(view, demos):
    (demos.path / "episodes" / f"{demos.ids()[1]}.hdf5").write_bytes(b"rubbish")
    page = view(demos)
    page.keyboard.press("ArrowDown")
    expect(page.locator("#error")).to_contain_text(demos.ids()[1])
    expect(page.locator("article")).to_have_count(0)
    page.keyboard.press("ArrowDown")
    expect(readings(page, 0)).to_have_text(["0", "2"])
    expect(page.locator("#error")).to_be_hidden()


def test_a_long_list_holds_only_the_rows_in_sight(view, tmp_path):
    entries = [Entry(f"demo_{number}", 1 + number % 977) for number in range(50_000)]
    entries[123] = replace(entries[123], steps=5000, partial=True)
    page = view(in_memory(tmp_path, SPEC, entries, counting(0)))
    page.locator("#list").evaluate("list => list.scrollTop = list.scrollHeight")
    expect(page.locator("#rows .id").last).to_have_text("demo_49999")
    assert page.locator("#rows .id").count() < 40
    page.locator("#order").select_option("Longest first")
    expect(page.locator("#rows > *").first).to_have_text("◐demo_1235,000")
    page.locator("#search").press_sequentially("demo_4242b")
    page.keyboard.press("Backspace")
    expect(page.locator("#listed")).to_have_text("11 match")
    expect(page.locator("#bad-count")).to_have_text("0")


def test_one_odd_step_in_a_long_episode_can_be_seen(view, tmp_path):
    actions = np.zeros((200_000, 1))
    actions[50_001], actions[150_001] = 7, np.nan
    spec = Spec({}, Feature("vector", (1,), "float64"))
    page = view(in_memory(tmp_path, spec, [Entry("long", len(actions))], Episode({}, actions)))
    expect(page.locator(".scale span")).to_have_text(["7", "0"])
    middle_row = """canvas => [...canvas.getContext('2d')
        .getImageData(0, canvas.height >> 1, canvas.width, 1).data]"""
    opacity = np.array(page.locator(".chart canvas").evaluate(middle_row))[3::4]
    assert set((np.flatnonzero(opacity) / len(opacity) * 100).round()) == {25, 75}

    page.locator("#scrubber").fill("150001")
    expect(readings(page, 0)).to_have_text(["NaN"])
    page.keyboard.press("+")
    expect(page.locator(".scale span")).to_have_count(0)


@pytest.mark.parametrize(
    ("name", "cameras", "first_plot"),
    [
        ("zarr/pusht.zarr", 1, "action"),
        ("lerobot/so101-v3.0", 1, "action"),
        ("minari/door-human", 0, "action"),
        ("ros/arm-mcap", 0, "joint"),
    ],
)
def test_public_datasets_show(view, public_file, name, cameras, first_plot):
    page = view(imitate.open_dataset(public_file(name)))
    expect(page.locator("h3").first).to_contain_text(first_plot)
    expect(readings(page, 0).first).to_contain_text(re.compile(r"\d"))
    expect(page.locator("figure[aria-busy=false]")).to_have_count(cameras)
    expect(page.locator("#error")).to_be_hidden()
