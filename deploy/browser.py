"""Finds or installs the browser that tests and benchmarks drive.

That is Chromium, which conda-forge lacks, or with SNOWSIFT_TEST_BROWSER=firefox conda-forge's Firefox.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from deploy import programs

# The headless shell has no windows or toolbars to draw, which saves a fifth of the web tests' time.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MISSING = (
    "The web tests need Chromium. Run `make install-browser`, "
    "or install Chromium or Chrome with your system's packages so that it is on PATH."
)
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
    "--no-proxy-server",
    # Some of its calls home obey none of the flags above.
    "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_QUIET_FIREFOX: dict[str, str | float | bool] = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
}


@contextmanager
def launched() -> Iterator[Browser]:
    """Gives a headless browser that can reach only 127.0.0.1."""
    if os.environ.get("SNOWSIFT_TEST_BROWSER") == "firefox":
        firefox = programs.install("firefox", "firefox") / "bin" / "firefox"
        # This channel drives an ordinary Firefox, by WebDriver BiDi.
        with (
            sync_playwright() as playwright,
            playwright.firefox.launch(
                channel="moz-firefox", executable_path=firefox, firefox_user_prefs=_QUIET_FIREFOX
            ) as browser,
        ):
            yield browser
        return
    if not (path := _chromium_path()):
        raise FileNotFoundError(_MISSING)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_QUIET) as browser,
    ):
        yield browser


def _chromium_path() -> str | None:
    if path := next(filter(None, map(shutil.which, _NAMES)), None):
        return path
    with sync_playwright() as playwright:
        own = playwright.chromium.executable_path
    return own if Path(own).exists() else None


def main() -> None:
    if not _chromium_path() and os.geteuid() == 0 and shutil.which("apt-get"):
        print("Installing Chromium with apt", file=sys.stderr)
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        for step in (
            ["update"],
            ["install", "--yes", "--no-install-recommends", "chromium-headless-shell", "fonts-liberation"],
        ):
            subprocess.run(["apt-get", "-qq", *step], env=environment, stdout=subprocess.DEVNULL)
    if not _chromium_path():
        subprocess.run([sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"])
    if not _chromium_path():
        sys.exit("Chromium could not be installed. Install it, or Chrome, so that it is on PATH.")


if __name__ == "__main__":
    main()
