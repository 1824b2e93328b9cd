"""`imitate finetune` on tasks whose answers are known."""

import json
import os
import signal
from functools import partial
from itertools import islice

import numpy as np
import pytest
import torch
from matplotlib.image import imread

import imitate
from imitate.cli.main import main
from imitate.commands import finetune_material
from imitate.core import seeds
from imitate.finetuning import methods
from imitate.finetuning.learner import DivergedError
from imitate.finetuning.off_policy import learner as off_policy
from imitate.policy.corrected_file import MOST_LAYERS
from imitate.policy.file import read_policy
from tests import aiming
from tests.aiming import Tutored
from tests.coarse_to_fine.test_stored import SEEN, blind  # noqa: F401 (a fixture)
from tests.conftest import ROOT
from tests.demos import answers, write_demos

SMALL = {"updates": 60, "width": 32, "depth": 1, "chunk": 2, "learning_rate": 0.02, "held_out": 0}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    aiming.install(folder := tmp_path_factory.mktemp("site"))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder


@pytest.fixture(scope="module")
def demos(site):
    imitate.record("aim", site / "demos.hdf5", episodes=40)
    return site / "demos.hdf5"


@pytest.fixture(scope="module")
def clone(site, demos):
    imitate.train(demos, out=site / "clone.safetensors", obs="target", **SMALL)
    return site / "clone.safetensors"


@pytest.fixture
def tutored(monkeypatch):
    """Call it with what should happen after each round of learning."""
    monkeypatch.setitem(methods.LEARNERS, "off-policy", "tests.aiming:Tutored")
    return lambda afterwards: monkeypatch.setattr(Tutored, "afterwards", afterwards)


@pytest.fixture
def brisk(monkeypatch):
    """The real off-policy learner, with almost no warm-up."""
    settings = partial(off_policy.OffPolicySettings, warm_up=10, batch_size=32)
    monkeypatch.setattr(off_policy, "OffPolicySettings", settings)


@pytest.fixture
def finetune(clone, demos, tmp_path, monkeypatch):
    """With no picture, which takes longer than the rest."""
    monkeypatch.setattr("imitate.commands.finetune_picture.draw_curve", lambda *_: None)

    def run(policy=clone, **options):
        usual = {"demos": demos, "out": tmp_path / "new.safetensors", "steps": 4000, "trials": 100}
        return imitate.finetune(policy, **usual | options)

    return run


def success(policy, task="aim"):
    return imitate.evaluate(policy, task=task, episodes=100).success_rate


def test_stops_once_reliable_and_reports_what_eval_finds(clone, demos, tutored, tmp_path, capsys):
    out = tmp_path / "new.safetensors"
    command = ["finetune", clone, "--demos", demos, "--out", out, "--trials", 100, "--json"]
    assert main(list(map(str, [*command, "--steps", 20_000]))) == 0
    printed = capsys.readouterr()
    result = json.loads(printed.out)

    assert "off-policy: with few action components" in printed.err
    assert result["stop_reason"] == "reliable"
    assert (result["before"], result["after"]) == (success(clone), success(out))
    assert result["before_interval"][1] < 0.6 < 0.95 < result["after_interval"][0]
    assert (result["curve"][-1]["episodes"], result["curve"][0]["env_steps"]) == (600, 0)
    assert imread(result["picture"]).std() > 0
    assert {path.name for path in tmp_path.iterdir()} == {out.name, "new.finetune.png"}
    origin = imitate.load_policy(out).origin
    assert (origin.task, origin.parent.name) == ("aim", clone.name)
    assert (origin.datasets[0].episodes, origin.finetuning["method"]) == (40, "off-policy")
    assert origin.learned == imitate.load_policy(clone).origin.learned


def test_the_real_learner_improves_a_poor_clone_of_a_real_task(finetune, tmp_path, monkeypatch):
    task, few, own = (tmp_path / name for name in ("brief.toml", "few.hdf5", "own.safetensors"))
    task.write_text('extends = "fetch-reach"\nhorizon = 10\n')
    imitate.record(str(task), few, episodes=3)
    imitate.train(few, out=own, **SMALL | {"chunk": 1})
    monkeypatch.setattr("imitate.commands.finetune.WORLDS", 32)
    result = finetune(own, demos=few, steps=7000, trials=64, minutes=60, device="cpu")
    assert result.method == "off-policy"
    assert result.after > result.before + 0.3


@pytest.mark.parametrize("method", ["off-policy", "ppo"])
def test_ruinous_learning_rate_returns_the_starting_policy(
    finetune, brisk, clone, tmp_path, method
):
    result = finetune(method=method, learning_rate=1000, steps=1500)
    assert (tmp_path / "new.safetensors").read_bytes() == clone.read_bytes()
    assert not result.improved
    assert result.after == result.before == success(clone)
    assert result.method == method


def test_a_collapse_loses_nothing_that_was_learned_before_it(finetune, tutored):
    def collapse(learner, experience):
        learner.correction.exit.bias.fill_(5.0 * (learner.rounds > 8))

    tutored(collapse)
    result = finetune(keep_going=True, steps=12_000)
    assert (result.curve[-1].success, result.after) == (0, 1)


@pytest.mark.parametrize("fault", ["loss", "weights"])
def test_divergence_is_named_and_the_best_is_kept(finetune, tutored, fault):
    def diverge(learner, experience):
        if learner.rounds > 8 and fault == "loss":
            raise DivergedError("the critic's loss is NaN")
        learner.correction.exit.bias.fill_(torch.nan if learner.rounds > 8 else 0)

    tutored(diverge)
    result = finetune(keep_going=True, steps=12_000)
    assert result.stop_reason.startswith("diverged")
    assert fault in result.stop_reason
    assert (result.after, result.checkpoint) == (1, None)


def test_a_diverging_world_fails_alone_and_teaches_nothing(finetune, tutored):
    taught = []
    tutored(lambda learner, own: taught.extend([own, learner.groundwork.replayed]))
    result = finetune(task="aim-unstable")
    assert result.diverged_episodes > 0
    assert result.stop_reason == "out of steps"
    assert 0.8 < result.after < 0.97
    for experience in taught:
        assert experience.observations["secret"].max() <= 0.8
        assert np.isfinite(experience.rewards).all()


@pytest.mark.parametrize("steps", [5, 100, 3001])
def test_every_step_is_counted_and_the_limit_holds(finetune, tutored, monkeypatch, steps):
    stepped, step = [], aiming.Aim.step
    monkeypatch.setattr(aiming.Aim, "step", lambda e, w, a: stepped.append(len(w)) or step(e, w, a))
    result = finetune(steps=steps, keep_going=True)
    assert 0.8 * steps - 5 < result.env_steps <= steps
    assert result.env_steps + result.judging_steps == sum(stepped)


def test_seeds_of_practice_tuning_and_evaluation_never_meet(finetune, tutored, monkeypatch):
    used, reset = [], aiming.Aim.reset
    monkeypatch.setattr(aiming.Aim, "reset", lambda e, w, s: used.extend(s) or reset(e, w, s))
    finetune(seed=3)
    purposes = [start.seed // seeds.RANGE for start in used]
    first = purposes.index(seeds.Purpose.EVALUATION)
    assert set(used[first:]) == set(islice(seeds.starts(seeds.Purpose.EVALUATION, 3), 100))


def test_judging_takes_about_a_fifth_of_the_steps(finetune, tutored):
    tutored(lambda learner, _: learner.correction.exit.weight.mul_(0.3))
    result = finetune(steps=10_000)
    judged = aiming.HORIZON * sum(point.episodes for point in result.curve)
    judged -= aiming.HORIZON * (result.curve[0].episodes + result.curve[-1].episodes)
    assert 0.15 < judged / (judged + result.env_steps) < 0.22


def test_minutes_bound_the_whole_command(finetune, tutored, monkeypatch):
    """On a clock that only the simulator moves."""
    clock, step = [0.0], aiming.Aim.step

    def slow_step(env, worlds, actions):
        clock[0] += 0.01 * len(worlds)
        return step(env, worlds, actions)

    monkeypatch.setattr(aiming.Aim, "step", slow_step)
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    result = finetune(minutes=2, steps=None, keep_going=True, trials=500)
    assert result.stop_reason == "out of time"
    assert 100 < result.seconds == clock[0] < 120
    assert result.after == 1
    assert 150 < result.episodes <= 500


def test_interrupted_run_keeps_its_best_and_resumes(finetune, tutored, tmp_path):
    seen = []

    def interrupt(learner, experience):
        seen.append((int(learner.rounds), experience.observations["target"][0, 0]))
        if learner.rounds == 8:
            os.kill(os.getpid(), signal.SIGTERM)

    tutored(interrupt)
    with pytest.raises(imitate.Interrupted) as caught:
        finetune(keep_going=True)
    stopped = caught.value.result
    assert success(stopped.policy) == 1
    with pytest.raises(imitate.InputError, match="seed was 0, not 1"):
        finetune(keep_going=True, seed=1)

    result = finetune(keep_going=True)
    rounds, targets = zip(*seen, strict=True)
    assert rounds == tuple(range(1, len(seen) + 1))
    assert len(set(targets)) == len(targets) > 8
    assert result.curve[: len(stopped.curve)] == stopped.curve
    assert stopped.env_steps < result.env_steps <= 4000
    assert [path.name for path in tmp_path.iterdir()] == ["new.safetensors"]
    with pytest.raises(imitate.InputError, match="already exists"):
        finetune(keep_going=True)


KILLED = """
import os, signal, sys
import imitate
from imitate.commands import finetune_output
from imitate.finetuning import methods
from tests.aiming import Tutored

methods.LEARNERS["off-policy"], finetune_output.PATIENCE = "tests.aiming:Tutored", 0
Tutored.afterwards = lambda own, _: own.rounds == 9 and os.kill(os.getpid(), signal.SIGKILL)
imitate.finetune(sys.argv[1], demos=sys.argv[2], out="new.safetensors", steps=4000, keep_going=True)
"""


def test_killed_run_keeps_its_best_and_resumes(
    finetune, tutored, python, clone, demos, site, tmp_path
):
    killed = python("-c", KILLED, clone, demos, PYTHONPATH=f"{site}{os.pathsep}{ROOT}")
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert success(tmp_path / "new.safetensors") == 1

    rounds = []
    tutored(lambda learner, _: rounds.append(int(learner.rounds)))
    assert finetune(keep_going=True).after == 1
    assert rounds[0] > 1


@pytest.mark.parametrize("head", ["flow", "bins"])
def test_generative_policy_improves_and_exports(finetune, tutored, demos, tmp_path, head):
    imitate.train(demos, out=(own := tmp_path / "own.safetensors"), head=head, **SMALL)
    result = finetune(own)
    assert result.after > 0.9 > result.before
    assert imitate.export(result.policy, tmp_path / "new.onnx").max_error < 1e-4


def test_policy_from_pixels_improves_without_seeing_the_state(finetune, tutored, tmp_path):
    films, own = tmp_path / "films.hdf5", tmp_path / "own.safetensors"
    imitate.record("aim", films, episodes=20, cameras="front", image_size=16)
    imitate.train(films, out=own, obs="front", batch_size=8, **SMALL | {"updates": 30})
    result = finetune(own, demos=films, steps=2000, trials=32)
    assert result.after > result.before
    header, _ = read_policy(tmp_path / "new.safetensors")
    assert list(header.spec.observations) == ["front"]
    assert header.settings["corrections"][0]["architecture"]["inputs"] == []


def test_discrete_policy_is_accepted(finetune, brisk, tmp_path):
    choices, own = tmp_path / "choices.hdf5", tmp_path / "own.safetensors"
    imitate.record("aim-left-or-right", choices, episodes=40)
    imitate.train(choices, out=own, **SMALL)
    result = finetune(own, demos=choices, steps=500)
    assert result.stop_reason in ("out of steps", "reliable")
    assert result.after == success(result.policy, "aim-left-or-right") >= result.before


def test_coarse_to_fine_policy_practises_on_what_it_senses(
    finetune,
    tutored,
    blind,  # noqa: F811
    opengl,
    tmp_path,
    monkeypatch,
):
    def nudge(learner, experience):
        learner.correction.exit.bias.data.fill_(0.5)
        lengths.append(experience.left.max())

    lengths, lifts = [], tmp_path / "lifts.hdf5"
    imitate.record("arm-lift", lifts, episodes=1, cameras="wrist", image_size=32)
    monkeypatch.setattr("imitate.commands.finetune.WORLDS_WITH_CAMERAS", 1)
    monkeypatch.setattr(Tutored, "learn", nudge)

    result = finetune(blind, demos=lifts, task="arm-lift", steps=900, trials=2)
    assert lengths
    assert max(lengths) < imitate.load_policy(blind).actor(1).horizon  # It stops itself.
    assert result.after == result.before == 0

    trainee = finetune_material.find_trainee(blind, "arm-lift")
    assert {chosen.name for chosen in trainee.architecture().inputs} == SEEN.keys() - {"wrist"}


def test_other_tasks_of_a_policy_are_left_as_they_were(finetune, tutored, demos, tmp_path):
    others, own = tmp_path / "others.hdf5", tmp_path / "own.safetensors"
    imitate.record("aim-backwards", others, episodes=40)
    imitate.train(demos, others, out=own, **SMALL)
    result = finetune(own, demos=[demos, others], task="aim")
    old, new = (imitate.evaluate(p, task="aim-backwards") for p in (own, result.policy))
    assert new.mean_return == old.mean_return
    assert success(result.policy) == result.after > result.before


def test_corrections_pile_up_only_so_far(finetune, tutored, clone, tmp_path):
    tutored(lambda learner, _: learner.correction.exit.weight.mul_(0.3))
    policy, returns = clone, []
    for number in range(MOST_LAYERS):
        policy = finetune(policy, task="aim-unjudged", out=tmp_path / f"{number}", steps=600).policy
        returns.append(imitate.evaluate(policy).mean_return)
    assert np.all(np.diff(returns) > 0)
    with pytest.raises(imitate.InputError, match=f"fine-tuned {MOST_LAYERS} times"):
        finetune(policy)


def test_robots_data_is_imitated_but_never_replayed(
    finetune, tutored, demos, tmp_path, monkeypatch
):
    targets = np.random.default_rng(0).uniform(-1, 1, (5, 4, 2))
    robot = write_demos(tmp_path / "robot.hdf5", [({"target": own}, own) for own in targets])
    monkeypatch.setattr(finetune_material, "MOST_STEPS", 80)
    laid = []
    tutored(lambda learner, _: laid.append(learner.groundwork))
    result = finetune(demos=[demos, robot])
    assert [own.episodes for own in imitate.load_policy(result.policy).origin.datasets] == [20, 5]
    assert (len(laid[0].demonstrated.firsts), len(laid[0].replayed.firsts)) == (25, 20)


def test_robots_pictures_are_scaled_as_they_were_for_training(finetune, tutored, tmp_path):
    films, own = tmp_path / "films.hdf5", tmp_path / "own.safetensors"
    imitate.record("aim", films, episodes=2, cameras="front", image_size=16)
    filmed = {"front": np.zeros((3, 24, 32, 3), np.uint8)}, np.zeros((3, 2))
    robot = write_demos(tmp_path / "robot.hdf5", [filmed])
    imitate.train(films, robot, out=own, batch_size=2, **SMALL | {"updates": 1})
    result = finetune(own, demos=[films, robot], steps=40, trials=2)
    assert result.stop_reason == "out of steps"
    assert result.env_steps > 2 * aiming.HORIZON


def test_a_correction_of_zero_is_the_starting_policy(finetune, tutored, clone, monkeypatch):
    """Even in places that the few episodes of its set-up did not show."""
    laid, targets = [], np.float32([[-1, -1], [1, 1], [-1, 1]])
    tutored(lambda learner, _: laid.append(learner.groundwork.correction))
    monkeypatch.setattr(finetune_material, "MOST_STEPS", 1)
    finetune(steps=30, trials=2)
    proposals = torch.tensor(answers(imitate.load_policy(clone), targets)).float()
    assert torch.equal(laid[0].actions(0 * proposals, proposals), proposals)


def test_a_curve_has_one_measure_though_success_is_first_told_late(finetune, tutored, monkeypatch):
    def step(env, worlds, actions):
        env._judged = bool(learned)
        return plain(env, worlds, actions)

    learned, plain = [], aiming.Aim.step
    monkeypatch.setattr(aiming.Aim, "step", step)
    tutored(lambda *_: learned.append(True))
    curve = finetune(steps=1000).curve
    assert (curve[0].success, curve[-1].success) == (0, 1)


def test_success_is_the_reward_where_there_is_no_other(finetune, tutored):
    rewards = set()
    tutored(lambda _, experience: rewards.update(experience.rewards))
    assert finetune(task="aim-unpaid").after == 1
    assert rewards == {0, 1}


def test_users_reward_decides_what_is_better(finetune, tutored):
    """The tutor's larger actions are worse by it."""
    result = finetune(task="aim-unjudged", reward=aiming.lazy)
    assert (result.measure, result.improved) == ("return", False)
    assert result.curve[-1].merit < result.curve[0].merit


def test_what_else_takes_a_fine_tuned_policy(finetune, tutored, clone, demos, tmp_path):
    new = finetune().policy
    imitate.record("aim", tmp_path / "more.hdf5", episodes=5, by=new, seed=1)
    own, cloned = imitate.evaluate(new, clone, dataset=tmp_path / "more.hdf5").errors
    assert max(own.by_component) == 0 < min(cloned.by_component)
    with pytest.raises(imitate.InputError, match=f"Give --init {clone.name} and fine-tune again"):
        imitate.train(demos, out=tmp_path / "other.safetensors", init=new)
    with pytest.raises(imitate.InputError, match=f"Give dagger {clone.name}"):
        imitate.dagger(new, demos=demos, out=tmp_path / "other.safetensors")


def test_bad_requests_are_refused_and_nothing_is_lost(finetune, clone, demos, tmp_path):
    alien = write_demos(tmp_path / "alien.hdf5", [({"state": np.ones((4, 2))}, np.ones((4, 2)))])
    for message, options in {
        "neither a reward nor a success rule": {"task": "aim-pointless"},
        "would lose an input": {"out": clone, "overwrite": True},
        "does not fit": {"demos": alien},
        "unknown reward 'lazzy'. Did you mean 'lazy'": {"reward": "lazzy"},
        "no demonstrations of aim": {"demos": []},
        "learning-rate is": {"learning_rate": 1e9},
        "Did you mean 'success'": {"reward": "sucess"},
        "no method 'sac'": {"method": "sac"},
        "minutes is nan": {"minutes": float("nan")},
    }.items():
        with pytest.raises(imitate.InputError, match=message):
            finetune(**options)
    assert list(tmp_path.iterdir()) == [alien]
