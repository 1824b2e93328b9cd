import json

import imitate
from tests.web.driving import recorder, steps_shown, wait_for_text


def test_dagger_asks_for_help_and_learns_from_a_takeover_left_unfinished(tmp_path, visit, opengl):
    imitate.record("fetch-reach", tmp_path / "demos", episodes=2)
    imitate.train(tmp_path / "demos", out=tmp_path / "poor", updates=1)
    line = "poor --demos demos --out better --active --trials 1 --updates 5"
    with recorder(tmp_path, *line.split(), verb="dagger") as (process, link):
        page = visit(link)
        page.keyboard.press("KeyP")
        wait_for_text(page, "#state", "Needs help")
        page.keyboard.down("KeyA")
        page.wait_for_function(
            "(n) => +document.getElementById('steps').textContent >= n", arg=steps_shown(page) + 3
        )
        page.click("button:has-text('Finish')")
        result = json.loads(process.communicate(timeout=120)[0])

    corrections = imitate.open_dataset(tmp_path / result["corrections"])
    (episode,) = map(corrections.read, corrections.ids())
    assert result["labels"] == (episode.acted_by == "person").sum() >= 3
    sources = imitate.load_policy(tmp_path / "better").origin.datasets
    assert [(source.name, source.episodes) for source in sources] == [
        ("demos", 2),
        ("better.corrections", 1),
    ]
