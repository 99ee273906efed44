import subprocess
import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.wrappers import RecordVideo

import mset_gym
from extras import needs
from playing import CASCADE, IDS, MNL, started

PLAYED, DRAWN = (0x00, 0x72, 0xB2), (0xE6, 0x9F, 0x00)
GRID = slice(64, 280)


def after_a_round(mode, env_id="MSet-FBWF-v0", **options):
    env = gym.make(env_id, render_mode=mode, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    return env, env.step(env.action_space.sample())[0]


def area(frame, colour):
    return int((frame[GRID] == colour).all(-1).sum())


@pytest.mark.parametrize("env_id", IDS)
def test_text_shows_the_set_the_drawn_arm_and_the_regret(env_id):
    env, observation = after_a_round("ansi", env_id)
    head, strip, *captions = env.render().splitlines()
    symbols = [".#"[bit] for bit in observation["played"]]
    arms = observation.get("order", np.flatnonzero(observation["played"]))
    expected = [f"# {'listed' if 'order' in observation else 'played'}: {str(arms.tolist())[1:-1]}"]
    for key, signal in mset_gym.GAMES[env_id].signals.items():
        if signal.reveals and env.problem.schema(key).holds_arms:
            (arm,) = np.ravel(observation[key])
            symbols[arm : arm + 1] = "*" * int(arm < 10)
            expected.append(f"* {key.replace('_', ' ')}: {arm if arm < 10 else 'none'}")
    assert head == f"round 1 of 50,000   regret {env.unwrapped.regret():.2f}"
    assert (strip, captions) == ("".join(symbols), expected)


@pytest.mark.parametrize(
    ("env_id", "options", "action", "captions"),
    [
        (CASCADE, {}, [3, 0, 2], ["# listed: 3, 0, 2", "* click: 2"]),
        (CASCADE, {}, [3, 0, 4], ["# listed: 3, 0, 4", "* click: none"]),
        (MNL, {}, [0] * 5, ["# played: none", "* chosen: none"]),
        (
            "MSet-MeanUtility-Ranking-v0",
            {"depth": 3},
            [1, 0, 1, 0, 0],
            ["# played: 0, 2", "* ranking: 2 > 0"],
        ),
    ],
)
def test_text_shows_an_order_a_ranking_and_no_choice(env_id, options, action, captions):
    table = np.array([[0, 0, 1, 0, 0]])
    env = started(env_id, adversary=table, m=3, render_mode="ansi", **options)
    env.step(action)
    assert env.render().splitlines()[2:] == captions


def test_the_picture_numbers_the_places_of_a_list():
    env, grids = started(CASCADE, adversary=np.zeros((3, 5)), m=2, render_mode="rgb_array"), []
    for action in ([1, 3], [3, 1], [1, 3]):
        env.step(action)
        grids.append(env.render()[GRID])
    assert [(grid == grids[0]).all() for grid in grids] == [True, False, True]


def test_a_reset_clears_the_frame():
    env, _ = after_a_round("ansi")
    env.reset()
    assert env.render().splitlines()[:2] == ["round 0 of 50,000   regret 0.00", "." * 10]


def test_utility_stands_in_for_a_regret_that_is_refused():
    env, _ = after_a_round("ansi", "MSet-WinnerUtility-FBWF-v0", n_arms=40, m=20)
    assert f"utility {env.unwrapped.score().utility:.2f}" in env.render()


def test_names_stay_harmless_text():
    names = ["tea\x1b[2J", "two\nlines", "кава" * 100]
    table = pd.DataFrame(np.full((5, 3), 0.5), columns=names)
    for action in ([1, 1, 0], [0, 1, 1]):
        text, picture = (
            after_a_round(mode, adversary=table, m=2)[0] for mode in ("ansi", "rgb_array")
        )
        text.step(action), picture.step(action)
        lines = text.render().splitlines()
        assert len(lines) == 4
        assert "two lines" in lines[2]
        assert all(line.isprintable() and len(line) <= 80 for line in lines)
        assert (picture.render()[:, -12:] == 255).all()


def test_the_picture_colours_the_played_cells():
    env, _ = after_a_round("rgb_array", n_arms=500, m=7)
    assert area(env.render(), PLAYED) == 6 * area(env.render(), DRAWN) > 0


@pytest.mark.parametrize(("n_arms", "m"), [(2, 1), (10, 4), (137, 60), (1001, 3), (100_000, 1000)])
def test_frames_keep_their_size(n_arms, m):
    env, _ = after_a_round("rgb_array", n_arms=n_arms, m=m)
    frames = [env.render()]
    env.reset()
    frames.append(env.render())
    assert [(frame.shape, frame.dtype) for frame in frames] == [((368, 640, 3), np.uint8)] * 2
    assert area(frames[0], DRAWN) > area(frames[1], DRAWN) == area(frames[1], PLAYED) == 0
    text = after_a_round("ansi", n_arms=n_arms, m=m)[0].render()
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_the_vector_env_draws_what_single_envs_do(mode):
    frames = []
    for how in ("vector_entry_point", "sync"):
        envs = gym.make_vec("MSet-RandomArm-v0", 2, how, render_mode=mode)
        envs.reset(seed=0)
        envs.step(mset_gym.MSet(10, 4, seed=0, batch=(2,)).sample())
        frames.append(envs.render())
    np.testing.assert_array_equal(*frames)


def test_record_video_writes_the_episode(tmp_path):
    needs("moviepy")
    from moviepy import VideoFileClip

    env = gym.make("MSet-FBWF-v0", horizon=9, render_mode="rgb_array")
    with RecordVideo(env, str(tmp_path / "videos")) as recorded:
        recorded.reset(seed=0)
        for _ in range(9):
            recorded.step(env.action_space.sample())
    (path,) = (tmp_path / "videos").glob("*.mp4")
    with VideoFileClip(path) as clip:
        assert clip.size == [640, 368]
        assert clip.duration == pytest.approx(1, abs=0.11)  # moviepy may round a frame away


def test_nothing_is_loaded_until_the_first_frame():
    code = (
        "import sys, gymnasium, mset_gym;"
        "gymnasium.make('MSet-FBWF-v0', render_mode='rgb_array').reset();"
        "print({'PIL', 'matplotlib', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
