"""Runs many seeds: python -m tests.chaos --seeds 1-1000 --jobs 2."""

import argparse
import gc
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from sandbox.session import forget_real_credentials
from tests.chaos.story import Result, simulate
from tests.chaos.totals import hollow
from tests.chaos.twists.table import TWISTS

RECORDINGS = Path(__file__).resolve().parents[3] / "shared/data/history"
_SEEDS_A_BATCH = 25


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seeds", type=_seeds, default="1-1000", help="N, A-B, or a list of them")
    parser.add_argument("--jobs", type=int, default=1, help="processes to run at once")
    parser.add_argument("--generated", action="store_true", help="use no recorded history")
    parser.add_argument("--brief", action="store_true", help="leave out the traces of failures")
    parser.add_argument("--trace", action="store_true", help="print those that pass too")
    parser.add_argument("--twists", nargs="*", choices=TWISTS, help="give every run just these")
    options = parser.parse_args()
    forget_real_credentials()
    recordings = RECORDINGS if RECORDINGS.is_dir() and not options.generated else None
    print(f"Even seeds use {'the recorded' if recordings else 'a generated'} history.")
    seeds, began, totals, failed = options.seeds, time.monotonic(), Counter(), []
    size = min(_SEEDS_A_BATCH, -(-len(seeds) // options.jobs))
    batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    with ProcessPoolExecutor(options.jobs) as pool:
        run = partial(_run, recordings=recordings, twists=options.twists)
        for results in pool.map(run, batches):
            for result in results:
                totals += result.totals
                if result.broken:
                    failed.append(result.seed)
                if result.broken or options.trace:
                    lines = result.report().splitlines()
                    print(*lines[len(result.trace) if options.brief else 0 :], sep="\n")
            print(f"up to seed {results[-1].seed}: {len(failed)} failed", flush=True)
    for what, number in sorted(totals.items()):
        print(f"{number:>9,} {what}")
    print(f"{len(seeds)} seeds in {time.monotonic() - began:.0f} s; failed: {failed or 'none'}")
    if missing := options.twists is None and hollow(totals, len(seeds)):
        print(f"These runs prove little. They had too few of: {', '.join(missing)}")
    return 1 if failed or missing else 0


def _seeds(text):
    ranges = (part.split("-") for part in text.split(","))
    return [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]


def _run(seeds, recordings, twists):
    results = []
    for seed in seeds:
        try:
            result = simulate(seed, None if seed % 2 else recordings, twists)
        except Exception:
            result = Result(seed, [traceback.format_exc()], [], Counter())
        results.append(result)
        if seed == seeds[0]:
            gc.freeze()  # The SDK's models are loaded by now, and are slow to walk.
    return results


if __name__ == "__main__":
    sys.exit(main())
