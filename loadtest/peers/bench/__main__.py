"""The command behind `make bench`."""

import argparse

from peers.bench import on_livecube, on_peers
from peers.bench.on_livecube import PARTS
from peers.bench.report import Report
from peers.bench.workload import generate


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m peers.bench",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="parts:\n" + "\n".join(f"  {part:12}{meaning}" for part, meaning in PARTS.items()),
    )
    parser.add_argument("--events", type=int, required=True)
    parser.add_argument("--reuse-peers", action="store_true", help="take the peers' last figures, if there are any")
    parser.add_argument("parts", nargs="*", help="what to measure of livecube (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"unknown part {unknown.pop()}; choose from {', '.join(PARTS)}")

    workload = generate(arguments.events)
    peers = on_peers.measure(workload, reuse=arguments.reuse_peers)
    results = on_livecube.measure(workload, peers.answers, arguments.parts or PARTS)
    print(Report(workload.events, results, peers))


if __name__ == "__main__":
    main()
