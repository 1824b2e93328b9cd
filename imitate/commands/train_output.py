"""The files of one `imitate train`: the policy, its settings and the checkpoint."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from imitate.commands.train_config import config_path, require_replaceable, write_config
from imitate.core.errors import InputError
from imitate.core.files import require_writable
from imitate.learn.checkpoint import Checkpoint

if TYPE_CHECKING:
    from imitate.learn.fitting import Fit


class Output:
    """Finds out at once, before any work, whether they can be written."""

    def __init__(self, policy: Path, datasets: tuple[str, ...], *, overwrite: bool) -> None:
        self._policy, self._datasets = policy, datasets
        require_writable(policy, overwrite=True)
        self.checkpoint = Checkpoint(policy, overwrite=overwrite)
        require_writable(policy, overwrite=overwrite or self.checkpoint.left(policy))
        if policy.exists() and any(policy.samefile(path) for path in datasets):
            raise InputError(f"{policy} is the dataset itself. Choose another name for --out.")
        require_replaceable(config_path(policy), overwrite=overwrite)

    def save(self, fitted: "Fit", *, stopped: bool) -> Path:
        """Returns where the policy went."""
        path = self._policy
        # Ctrl-C may be someone regretting --overwrite.
        if stopped and path.exists() and not self.checkpoint.left(path):
            path = path.with_stem(f"{path.stem}-interrupted-{datetime.now():%H%M%S}")
        fitted.save(path)
        write_config(config_path(path), fitted.settings, self._datasets)
        if fitted.is_finished:
            self.checkpoint.remove()
        return path
