"""The `newsprism` command, killed after its stage stores a batch and before it publishes."""

import os
import signal

from newsprism.app.cli import main
from newsprism.storage.clustering_stage import ClusteringStage

process = ClusteringStage.process


def process_and_crash(self, batch):
    outputs = process(self, batch)
    if batch:
        os.kill(os.getpid(), signal.SIGKILL)
    return outputs


if __name__ == "__main__":
    ClusteringStage.process = process_and_crash
    main()
