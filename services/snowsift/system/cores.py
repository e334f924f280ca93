"""This module counts the cores that this process may keep busy."""

import math
import os
from contextlib import suppress
from pathlib import Path


def usable(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Returns how many cores the process may run on, or its container's CPU limit if that is lower."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        # Without a limit, the quota is "max" in cgroup v2 and -1 in v1.
        with suppress(OSError, ValueError):
            quota, period = (int(part) for name in files for part in (cgroup / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores
