"""The peak memory of the compare command, on gpt2 and distilgpt2."""

import os
import subprocess
import sys
import time


def run() -> None:
    """Run the command once, in a process of its own."""
    if sys.platform == "win32":
        print("The memory benchmark needs Linux or macOS")
        return
    command = ["compare", "gpt2", "distilgpt2", "--contexts", "10000", "--quiet"]
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "softmax_geometry", *command]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError("the compare command failed, so there is nothing to measure")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{' '.join(command[:5])}: {time.perf_counter() - start:.0f} s, peak {peak / 1e9:.2f} GB")
