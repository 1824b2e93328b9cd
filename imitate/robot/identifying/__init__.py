"""System identification: fitting an arm task's dynamics to a log that has no simulator states."""
