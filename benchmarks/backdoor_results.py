"""The backdoor at the paper's defaults over five seeds: the table in docs/backdoor.md.

python benchmarks/backdoor_results.py [DATASET ...]
"""

import sys
import time

import pandas as pd

import gbtutor as gb


def main(datasets: list[str]) -> None:
    for dataset in datasets:
        rows = []
        for seed in range(5):
            start = time.perf_counter()
            result = gb.run_backdoor(dataset, seed)
            edges, seconds = result.attack.trigger.number_of_edges(), time.perf_counter() - start
            rows.append(result.metrics() | {"trigger_edges": edges, "seconds": seconds})
        table = pd.DataFrame(rows)
        table = pd.concat([table, table.agg(["mean", "std"])])
        print(f"{dataset}, t = {result.attack.size}\n{table.T.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["bitcoin", "collab"])
