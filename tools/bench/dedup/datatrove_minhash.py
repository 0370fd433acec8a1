"""Runs the four stages of datatrove's MinHash at its defaults, one worker per core: INPUT, OUTPUT, LANGUAGE."""

import os
import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

if __name__ == "__main__":
    source, out, language = sys.argv[1:]
    cores = len(os.sched_getaffinity(0))
    signatures, buckets, clusters = f"{out}/signatures", f"{out}/buckets", f"{out}/clusters"
    removed, kept = JsonlWriter(f"{out}/removed", compression=None), JsonlWriter(f"{out}/kept", compression=None)
    stages = [
        ([JsonlReader(source), minhash.MinhashDedupSignature(signatures, language=language)], cores),
        ([minhash.MinhashDedupBuckets(signatures, buckets)], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(buckets, clusters)], 1),
        ([JsonlReader(source), minhash.MinhashDedupFilter(clusters, exclusion_writer=removed), kept], cores),
    ]
    for n, (steps, tasks) in enumerate(stages):
        LocalPipelineExecutor(steps, tasks=tasks, workers=min(cores, tasks), logging_dir=f"{out}/logs/{n}").run()
