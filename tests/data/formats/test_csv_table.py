import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.data.opening import open_dataset

CLEAN = """episode,time,joint_0,joint_1,grip,action_x,action_y,done
1,0.0,0.25,1234.5,1,-0.5,2,0
1,0.1,0.5,1.125,0,1e-3,3,1
2,0.0,0.75,-3,1,0.5,4,0
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def opened(text, encoding="utf-8", **reading):
        (tmp_path / "log.csv").write_bytes(text.encode(encoding))
        return open_dataset(tmp_path / "log.csv", **reading)

    return opened


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        GERMAN,
        "sep=;\n" + GERMAN.replace("1234,5", "1.234,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("1234.5", '"1,234.50"').replace("-0.5", "−0.5"),
        "\ufeff" + CLEAN.upper().replace("\n", "\r\n"),
        "Robot log,,,,,,,\nExported,2024\n,,,,,,,\n" + CLEAN.replace("\n", ",,\n\n"),
        CLEAN.replace("\n1,", "\nfirst,").replace("\n2,", "\nsecond,").replace(",1\n", ",TRUE\n"),
        CLEAN.replace("time", "Time (s)").replace("joint_", "Joint ").replace("action_", "Action "),
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(read, text):
    dataset = read(text)
    assert (dataset.format, [entry.steps for entry in dataset.entries]) == ("csv", [2, 1])
    assert list(dataset.spec.observations) == ["joint", "grip"]
    assert dataset.spec.action.names == ("action_x", "action_y")
    episode = dataset.read("episode_0")
    assert episode.observations["joint"].tolist() == [[0.25, 1234.5], [0.5, 1.125]]
    assert episode.actions.tolist() == [[-0.5, 2], [0.001, 3]]
    assert episode.timestamps.tolist() == [0, 0.1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x;action\n1,250;2\n", "line 2 has '1,250', whose mark could be for decimals or"),
        (GERMAN.replace("0,75", "0.75"), "line 4 has '0.75' under 'joint_0'"),
        (CLEAN.replace("0.75", "broken"), "line 4 has 'broken' under 'joint_0'"),
        (CLEAN.replace("0.75", "0,75"), "line 4 has 9 cells under 8 headings"),
        (CLEAN.replace("grip", "Time"), "line 1 has the heading 'time' twice"),
        (CLEAN.replace("grip", ""), "column 5 has no heading"),
        (CLEAN + "1,0.2,0,0,0,0,0,0\n", "step 3 returns to an episode that had ended"),
        ("x,action\n1,left\n2,up\n", "the column 'action' does not hold numbers"),
        ("1,2\n3,4\n", "has no row of headings"),
        ("", "has no row of headings"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(read, text, words):
    with pytest.raises(InputError, match=rf"log\.csv:? {words}"):
        read(text)


def test_another_encoding_says_how_to_save_it(read):
    with pytest.raises(InputError, match="Save it as 'CSV UTF-8'"):
        read(CLEAN, "utf-16")


def test_an_empty_cell_spoils_only_its_episode(read):
    text = CLEAN.replace("0.75", "")
    assert np.isnan(read(text).read("episode_1").observations["joint"][0, 0])
    assert read(text, skip_bad=True).ids() == ["episode_0"]


def test_numbered_columns_are_in_order_wherever_they_stand(read):
    dataset = read("q10,note,q2,action\n1,fine,2,3\n")
    assert dataset.read("episode_0").observations["q"].tolist() == [[2, 1]]


def test_columns_are_named_as_actions_as_the_sheet_spells_them(read):
    dataset = read(CLEAN.replace("joint_", "Joint "), actions="Joint 1,Grip")
    assert dataset.read("episode_0").actions.tolist() == [[1234.5, 1], [1.125, 0]]
    assert {n: f.names for n, f in dataset.spec.observations.items()} == {"joint": ("joint_0",)}
