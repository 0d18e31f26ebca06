"""Sends a closed loop of requests inside a window of Zeus's, and prints the window's joules.

Usage: zeus_window.py URL STREAMS REQUESTS INPUT_TOKENS OUTPUT_TOKENS
"""

import json
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from zeus.monitor import ZeusMonitor


def main() -> None:
    url = sys.argv[1]
    streams, requests, input_tokens, output_tokens = (int(word) for word in sys.argv[2:])
    opener = urllib.request.build_opener()

    def send(number: int) -> None:
        prompt = str(number) + " word" * (input_tokens - 1)
        body = {"model": "sim", "prompt": prompt, "max_tokens": output_tokens, "ignore_eos": True}
        with opener.open(url + "/v1/completions", json.dumps(body).encode()) as reply:
            reply.read()

    # Its manual advises approx_instant_energy for short windows. The work is the server's, so
    # there is no framework here to wait for.
    monitor = ZeusMonitor(gpu_indices=[0], cpu_indices=[], approx_instant_energy=True)
    with ThreadPoolExecutor(streams) as pool:
        monitor.begin_window("work", sync_execution=False)
        list(pool.map(send, range(requests)))
        measured = monitor.end_window("work", sync_execution=False)
    print(json.dumps(measured.total_energy))


if __name__ == "__main__":
    main()
