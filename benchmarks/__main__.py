"""`make bench DATA=FOLDER [ONLY="NAME ..."]`."""

import argparse
import importlib
import os
import platform
from pathlib import Path

NAMES = (
    "accuracy",
    "deep",
    "ablation",
    "damage",
    "audits",
    "counts",
    "wordings",
    "end_to_end",
    "ocr",
    "paragraphs",
    "sentence_ends",
    "pathology_sentences",
    "context",
    "ccda",
    "encoding",
    "savings",
    "importing",
    "scale",
    "scale_cluster",
    "case_table",
    "predict",
    "under_load",
    "live_feed",
    "ocr_replicas",
    "key_press",
    "kills",
    "job_faults",
    "upgrade",
    "tables",
    "from_column",
    "gwas_table",
    "gwas_default",
    "gwas_paper",
    "gwas_formats",
    "gwas_speed",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="The folder of public data that docs/explain/benchmarks.md describes."
    )
    parser.add_argument("only", nargs="*", help=f"Any of: {', '.join(NAMES)}.")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(NAMES):
        parser.error(f"There is no benchmark {min(unknown)}.")
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in arguments.only or NAMES:
        print(f"\n## {name}\n", flush=True)
        importlib.import_module(f"benchmarks.{name}").run(arguments.data.resolve())


if __name__ == "__main__":
    main()
