from extras import needs

needs("minari")

import gymnasium as gym
import minari
import numpy as np
import pytest

from playing import CASCADE, FBWF, column, play_randomly


@pytest.mark.filterwarnings("ignore:`.*` is set to None")  # the data set's author and such
@pytest.mark.filterwarnings("ignore:Implicitly cleaning up")  # Minari's own temporary folders
@pytest.mark.parametrize("env_id", [FBWF, CASCADE])
def test_episodes_are_recorded_with_their_regret(env_id, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gym.make(env_id, horizon=3, report_regret=True), record_infos=True)
    played = []
    for seed in range(2):
        env.reset(seed=seed)
        played.append((play_randomly(env, 3), env.unwrapped.regret()))
    dataset = env.create_dataset("recorded-v0")
    env.close()

    for episode, (steps, regret) in zip(dataset, played, strict=True):
        assert [info for *_, info in steps] == [{}, {}, {"regret": regret}]
        np.testing.assert_equal(episode.infos, {"regret": [np.nan] * 3 + [regret]})
        np.testing.assert_equal(episode.observations["played"][1:], column(steps, "played"))
    again = dataset.recover_environment()
    again.reset(seed=1)
    assert [again.step(action)[1] for action in episode.actions] == episode.rewards.tolist()
