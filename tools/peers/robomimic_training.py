"""Prints the samples a second that robomimic's own loop trains on.

Arguments: dataset, width, depth, batch size, mixture components (0 for plain regression).
"""

import contextlib
import sys
import time

import torch
from robomimic.algo import algo_factory
from robomimic.config import config_factory
from robomimic.utils import file_utils, obs_utils, train_utils

UPDATES = 100


def samples_a_second(
    dataset: str, width: int, depth: int, batch_size: int, components: int
) -> float:
    shapes = file_utils.get_shape_metadata_from_dataset
    config = config_factory("bc")
    with config.values_unlocked():
        config.train.data, config.train.batch_size = dataset, batch_size
        config.algo.gmm.enabled, config.algo.gmm.num_modes = components > 0, components
        config.algo.actor_layer_dims = (width,) * depth
        config.observation.modalities.obs.low_dim = ["observation", "achieved_goal", "desired_goal"]
    obs_utils.initialize_obs_utils_with_config(config)
    found = shapes(dataset, config.all_obs_keys)
    model = algo_factory("bc", config, found["all_shapes"], found["ac_dim"], torch.device("cpu"))
    steps, _ = train_utils.load_data_for_training(config, found["all_obs_keys"])
    loader = torch.utils.data.DataLoader(steps, batch_size, shuffle=True, drop_last=True)

    def timed(threads: int) -> float:
        torch.set_num_threads(threads)
        train_utils.run_epoch(model, loader, epoch=1, num_steps=20)
        began = time.perf_counter()
        train_utils.run_epoch(model, loader, epoch=2, num_steps=UPDATES)
        return UPDATES * batch_size / (time.perf_counter() - began)

    return max(timed(threads) for threads in {1, torch.get_num_threads()})


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        rate = samples_a_second(sys.argv[1], *map(int, sys.argv[2:]))
    print(rate)
