"""The page in real Chromium. Each wait is for something seen, so a busy machine only slows it."""

import json
import select
import socket
import socketserver
import threading
import time
from contextlib import closing, suppress
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright import sync_api as playwright

from imitate.core.actor import DISCARDED, Decision
from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.data.opening import open_dataset
from imitate.envs.catalogue import find_task
from tests.web.driving import (
    lift_the_cube,
    reading,
    recorder,
    steps_shown,
    wait_for_state,
    wait_for_text,
)

WORLD = np.array([0])


def until(condition, do=lambda: None):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        do()
        time.sleep(0.01)


def press_until(page, key, selector, text):
    """A busy machine can make the page's input stale, and then a person too would press again."""
    for _ in range(20):
        page.keyboard.press(key)
        with suppress(playwright.TimeoutError):
            return page.wait_for_selector(f"{selector}:text-is('{text}')", timeout=10_000)
    pytest.fail(f"{key} never made {selector} say {text}")


def hold(page, key, steps):
    target = steps_shown(page) + steps
    page.keyboard.down(key)
    until(lambda: steps_shown(page) >= target)


def test_keys_alone_lift_the_cube_and_only_the_kept_episode_is_saved(opengl, visit, tmp_path):
    with (
        closing(find_task("arm-lift").make(1)) as env,
        recorder(tmp_path, "arm-lift", "demos", "--episodes", "2") as (process, link),
    ):
        page = visit(link)
        cube = reading(page, "cube_pose")
        for presses, _ in enumerate(lift_the_cube(page, env.rules.view.azimuth)):
            assert presses < 1500
        page.keyboard.press("Enter")
        wait_for_text(page, "#kept", "1 / 2")
        wait_for_state(page, "ready")
        hold(page, "KeyA", 5)
        page.keyboard.press("Backspace")
        wait_for_text(page, "#discarded", "1")
        page.click("text=Finish")
        wait_for_state(page, "done")
        result = json.loads(process.communicate()[0])
        assert (process.returncode, result["episodes"], result["successes"]) == (0, 1, 1)

        dataset = open_dataset(tmp_path / "demos")
        (episode,) = map(dataset.read, dataset.ids())
        assert episode.success
        assert set(episode.acted_by) == {"person"}
        assert episode.observations["cube_pose"][0] == pytest.approx(cube, abs=1e-3)
        assert episode.observations["wrist"].shape[0] == len(episode) + 1
        # Played again, each action leads from the observation before it to the one after.
        seen = [env.reset(WORLD, [Start(episode.seed)]).observations]
        seen += [env.step(WORLD, action[None]).after.observations for action in episode.actions]
        for name in ("ee_pose", "gripper", "cube_pose"):
            replayed = np.concatenate([observations[name] for observations in seen])
            np.testing.assert_allclose(episode.observations[name][:], replayed, atol=1e-6)


def test_redo_repeats_the_start_and_discard_moves_on(session, puck, visit):
    running = session(puck())
    page = visit(running.link)
    for count, key in enumerate(["KeyG", "Backspace"], 1):
        hold(page, "KeyW", 3)
        page.keyboard.press(key)
        wait_for_text(page, "#discarded", count)
        wait_for_text(page, "#steps", 0)
        page.keyboard.up("KeyW")
    hold(page, "KeyW", 3)
    page.keyboard.press("Enter")
    ends = [(episode.seed, episode.stop_reason) for episode in running.episodes()]
    assert ends == [(0, DISCARDED), (0, DISCARDED), (1, None)]


def blur(page):
    page.evaluate("dispatchEvent(new Event('blur'))")  # Playwright keeps every page focused.


def fall_silent(page):
    page.evaluate("WebSocket.prototype.send = () => {}; 0")


@pytest.mark.parametrize("mishap", [blur, fall_silent, lambda page: page.close()])
def test_robot_halts_with_its_grip_and_the_episode_survives(session, puck, visit, mishap):
    running = session(world := puck("velocity"))
    page = visit(running.link)
    press_until(page, "Space", "#grip", "Open gripper")
    page.keyboard.down("KeyE")
    until(lambda: world.received[-1][2] > 0)
    mishap(page)
    until(lambda: world.received[-1].tolist() == [0, 0, 0, -1])
    page.close()

    page = visit(running.link)
    wait_for_state(page, "paused")
    assert world.received[-1].tolist() == [0, 0, 0, -1]
    page.keyboard.press("Enter")
    (episode,) = running.episodes()
    assert np.array_equal(episode.actions, world.received)


def test_pause_is_off_the_clock_and_kept_beside_it(session, puck, visit):
    running = session(puck())
    page = visit(running.link)
    began = time.monotonic()
    hold(page, "KeyW", 2)
    blur(page)
    wait_for_text(page, "#run", "Resume")
    page.keyboard.up("KeyW")
    before = time.monotonic()
    page.wait_for_timeout(300)
    waited = time.monotonic() - before
    hold(page, "KeyW", 2)
    page.keyboard.press("Enter")
    (episode,) = running.episodes()
    assert episode.extras["paused"].max() >= waited
    assert (np.diff(episode.timestamps) > 0).all()
    # Were the pause on the clock too, these would add up to more time than has passed.
    assert np.ptp(episode.timestamps[1:]) + waited <= time.monotonic() - began


def test_second_tab_waits_for_the_first_to_close(session, puck, visit):
    running = session(world := puck())
    first = visit(running.link)
    second = first.context.new_page()
    second.goto(running.link)
    wait_for_state(second, "taken")
    second.keyboard.press("KeyW")
    first.close()
    wait_for_state(second, "ready")
    assert not world.received


def test_page_works_through_a_tunnel_on_another_port(session, puck, visit):
    running = session(puck())
    link = urlsplit(running.link)

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((link.hostname, link.port)) as far, suppress(OSError):
                other = {far: self.request, self.request: far}
                while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as tunnel:
        tunnel.daemon_threads = True
        threading.Thread(target=tunnel.serve_forever, args=[0.01], daemon=True).start()
        page = visit(f"http://localhost:{tunnel.server_address[1]}{link.path}")
        hold(page, "KeyW", 2)
        page.keyboard.press("Enter")
        wait_for_state(page, "done")
        tunnel.shutdown()
    assert len(running.episodes()) == 1


def test_names_and_notes_stay_text(session, puck, visit):
    markup = "<img src=x onerror=alert(1)></p><b>"
    page = visit(session(puck(), name=markup, note=markup).link)
    assert page.text_content("#task") == page.text_content("#note") == markup
    assert page.locator("b, img[src=x]").count() == 0


def test_horizon_does_not_cut_a_person_off(session, puck, visit):
    running = session(puck(horizon=3))
    page = visit(running.link)
    hold(page, "KeyW", 8)
    page.keyboard.press("Enter")
    assert len(running.episodes()[0]) >= 8


@pytest.mark.parametrize(("key", "is_kept"), [("KeyE", True), ("KeyQ", False)])
def test_ctrl_c_keeps_a_success_and_leaves_the_rest_open(session, puck, visit, key, is_kept):
    running = session(world := puck())
    page = visit(running.link)
    page.keyboard.down(key)
    until(lambda: abs(reading(page, "place")[2]) > 2)
    running.stop.set()
    assert len(running.episodes()) == is_kept
    assert len(running.steps) == len(world.received)


def test_failing_world_gives_up_every_step_before_its_error(session, puck, visit):
    class Breaking(puck):
        def step(self, worlds, actions):
            if self.steps == 3:
                raise InputError("the camera is gone")
            return super().step(worlds, actions)

    running = session(Breaking())
    visit(running.link).keyboard.down("KeyW")
    with pytest.raises(InputError, match="camera"):
        running.episodes()
    assert len(running.steps) == 3


def test_discrete_task_takes_one_step_a_key_and_waits_for_a_verdict(session, visit):
    running = session(find_task("gym:CartPole-v1").make(1))
    page = visit(running.link)
    press_until(page, "ArrowLeft", "#steps", 1)
    while page.text_content("#state") != "Episode over":
        before = steps_shown(page)
        press_until(page, "Digit1", "#steps", before + 1)
        if abs(reading(page, "observation")[2]) > 0.21:
            wait_for_state(page, "ended")
    assert not running.running.done()
    page.keyboard.press("Enter")
    (episode,) = running.episodes()
    assert (episode.terminated, episode.truncated) == (True, False)
    assert episode.actions.tolist() == [0] + [1] * (len(episode) - 1)


def test_gamepad_drives_grips_and_keeps(session, puck, visit):
    running = session(world := puck())
    page = visit(running.link)
    page.evaluate("""() => {
        const buttons = Array.from({length: 17}, () => ({pressed: false}));
        window.pad = {mapping: "standard", axes: [0.05, 0, 0, 0], buttons};
        navigator.getGamepads = () => [null, pad];
    }""")
    page.wait_for_selector("#gamepad")
    assert not world.received
    page.evaluate("pad.axes[1] = -1; pad.buttons[0].pressed = true")
    until(lambda: len(world.received) > 3)
    page.evaluate("pad.buttons[3].pressed = true")
    assert running.episodes()[0].actions[2] == pytest.approx([0.3, 0, 0, -1])


def test_two_fingers_push_two_sticks_and_lifting_them_stops(session, puck, visit):
    running = session(world := puck())
    phone = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
    page = visit(running.link, **phone)
    fingers = [
        {"id": number, "x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 4}
        for number, box in enumerate(stick.bounding_box() for stick in page.locator(".stick").all())
    ]
    screen = page.context.new_cdp_session(page)
    screen.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": fingers})
    until(lambda: world.received and np.allclose(world.received[-1], [0.15, 0, 0.15, 1], atol=0.01))
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    until(lambda: not world.received[-1][:3].any() or page.text_content("#run") == "Resume")
    page.tap("[data-command=keep]")
    assert len(running.episodes()) == 1


class Counting:
    """A policy whose y counts its steps since a reset. It grips, and is unsure at one count."""

    def __init__(self, unsure_at=None):
        self.unsure_at = unsure_at

    def reset(self, worlds, seeds):
        self.count = 0

    def decide(self, worlds, observations):
        self.count += 1
        action = np.array([[0, self.count / 10_000, 0, -1]], np.float32)
        return Decision(action, "policy", {"unsure": np.array([self.count == self.unsure_at])})


def run_until(page, condition):
    """Start the policy, and again whenever a busy machine has paused it."""

    def start():
        steps = steps_shown(page)
        if page.text_content("#state") in ("Ready", "Paused"):
            page.keyboard.press("KeyP")
            with suppress(playwright.TimeoutError):
                page.wait_for_selector(f"#steps:not(:text-is('{steps}'))", timeout=10_000)

    until(condition, start)


def test_person_takes_over_without_letting_go_and_hands_back_a_fresh_policy(session, puck, visit):
    running = session(world := puck(), policy=Counting())
    page = visit(running.link)
    run_until(page, lambda: len(world.received) >= 3)
    assert page.text_content("#driver") == "The policy drives"
    page.keyboard.down("KeyE")
    wait_for_text(page, "#driver", "You drive")
    press_until(page, "KeyT", "#driver", "The policy drives")
    run_until(page, lambda: world.received[-1][1] > 0)
    page.keyboard.press("Enter")

    (episode,) = running.episodes()
    by_person = episode.acted_by == "person"
    assert np.array_equal(by_person, episode.actions[:, 1] == 0)
    assert set(episode.acted_by) == {"person", "policy"}
    assert (episode.actions[:, 3] == -1).all()
    assert episode.actions[np.flatnonzero(by_person)[-1] + 1, 1] == pytest.approx(1 / 10_000)


@pytest.mark.parametrize(
    ("horizon", "unsure_at", "words"), [(99, 4, "Needs help"), (3, None, "Time is up")]
)
def test_robot_holds_for_help(session, puck, visit, horizon, unsure_at, words):
    running = session(world := puck(horizon=horizon), policy=Counting(unsure_at))
    page = visit(running.link)
    run_until(page, lambda: page.text_content("#state") == words)
    assert len(world.received) == 3
    hold(page, "KeyE", 1)
    page.keyboard.press("Enter")
    assert running.episodes()[0].acted_by[2:4].tolist() == ["policy", "person"]


def test_a_phone_shows_each_choices_arrow(session, visit):
    link = session(find_task("gym:FrozenLake-v1").make(1)).link
    page = visit(link, has_touch=True, is_mobile=True)
    assert page.locator("#choices kbd:visible").all_text_contents() == [*"←↓→↑"]
