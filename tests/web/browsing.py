"""A served page, and people who use it by keyboard alone."""

import os
import re
from contextlib import suppress
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, expect

from deploy.servers import loopback
from snowsift.client import Client
from snowsift.demo.letters import is_lack_of_documentation
from tests.support import eventually
from tests.web.calling import Caller

DESKTOP, TABLET = {"width": 1280, "height": 860}, {"width": 768, "height": 1024}
PHONE = {"width": 360, "height": 700}
# These limits only end a test that would hang.
PATIENCE = 120_000
MOST_TABS = 300
_WHERE = """own => !own.isConnected ? null : own === document.activeElement ? "here"
    : own.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING ? "behind"
    : "ahead"
"""
expect.set_options(timeout=PATIENCE)


class Site:
    """`snowsift serve` as its own process, which comes back on the same ports."""

    def __init__(self, command):
        self._command, self.home = command, command.home
        self.address, self.web = (f"{loopback.HOST}:{loopback.pick_port()}" for _ in range(2))
        self.url, self.log = f"http://{self.web}", command.home.parent / "serve.log"

    def start(self, *arguments):
        with self.log.open("a") as log:
            seen = log.tell()
            self._process = self._command.start(
                "serve", "--listen", self.address, "--web", self.web, *arguments, stdout=log, stderr=log
            )
        eventually(lambda: self._process.poll() is not None or self.url in self.log.read_text()[seen:])
        assert self._process.poll() is None, self.log.read_text()

    def link(self, name):
        """Invites someone as an admin of every corpus, and returns the link without the page's address."""
        with Client(self.address, home=self.home, user="script") as owner:
            return owner.link(owner.invite(name, "admin")).removeprefix(self.url)

    def caller(self, name):
        """Returns a browser's requests, signed in as an admin of that name."""
        call = Caller(self.url)
        assert call("/reviewer", {"token": self.link(name)}).status == 303
        return call

    def kill(self):
        self._process.kill()
        self._process.communicate()


class Person:
    def __init__(self, browser, site, name, **options):
        self.context = browser.new_context(base_url=site.url, viewport=DESKTOP, **options)
        self.context.set_default_timeout(PATIENCE)
        self.page, self.faults, self.asked = self.context.new_page(), [], []
        self.context.on("weberror", lambda error: self._note(str(error.error)))
        self.context.on(
            "console", lambda line: "Security Policy" in line.text and self.faults.append(line.text)
        )
        self.context.on("request", lambda sent: sent.url.startswith(site.url) or self.faults.append(sent.url))
        # Playwright catches choosers only some time after the first listener is added.
        self.page.on("filechooser", lambda _: None)
        self.press, self._is_firefox = self.page.keyboard.press, browser.browser_type.name == "firefox"
        if name:
            self.open(site.link(name))
            self.follow("Continue")

    def _note(self, fault):
        # Firefox asks for an icon for the report, which may load nothing.
        if "/favicon.ico" not in fault:
            self.faults.append(fault)

    def open(self, path):
        self.page.goto(f"/{path.lstrip('/')}")

    def sees(self, text, within="body"):
        expect(self.page.locator(within)).to_contain_text(text)

    def control(self, name, within="body"):
        """The first link, button or summary with this name."""
        scope, named = self.page.locator(within), re.compile(f"^{re.escape(name)}".replace("/", r"\/"))
        found = scope.get_by_role("link", name=named).or_(scope.get_by_role("button", name=named))
        return found.or_(scope.locator("summary", has_text=named)).first

    def reach(self, element):
        """Presses Tab until it has the focus."""
        # Finding an element by its role takes far longer than a key press, so that is not done for each.
        found = element.element_handle()
        # Firefox ignores Enter and Space in any window but the front one.
        if self._is_firefox:
            self.page.bring_to_front()
        for _ in range(MOST_TABS):
            where = None
            # The element may have been replaced meanwhile, or the whole page.
            with suppress(Error):
                where = found.evaluate(_WHERE)
            if where == "here":
                return
            if where is None:
                found = element.element_handle()
            else:
                # Past the page's end, Firefox's Tab leaves the page and does not come round.
                self.press("Shift+Tab" if self._is_firefox and where == "behind" else "Tab")
        raise AssertionError(f"The keyboard cannot reach {element}")

    def use(self, name, within="body"):
        self.reach(self.control(name, within))
        self.press("Enter")

    def follow(self, name, within="body"):
        """Uses a control that leads to another page."""
        with self.page.expect_event("load"):
            self.use(name, within)

    def field(self, label):
        return self.page.get_by_label(re.compile(rf"^\s*{re.escape(label)}")).first

    def fill(self, label, text):
        """In a list, typing picks an option."""
        self.reach(self.field(label))
        if self.field(label).evaluate("own => own.tagName") == "SELECT":
            self.page.keyboard.type(text)
        else:
            self.press("Control+a")
            self.page.keyboard.insert_text(text)

    def tick(self, label):
        self.reach(self.field(label))
        self.press("Space")

    def choose(self, label, files):
        self.reach(self.field(label))
        with self.page.expect_file_chooser() as chooser:
            self.press("Space")
        chooser.value.set_files(files)

    def download(self, name):
        with self.page.expect_download() as download:
            self.use(name)
        return Path(download.value.path()).read_bytes()

    def question(self):
        """The sentence that is asked about, or None once the questions have ended."""
        shown = self.page.locator("#question mark, #question h2").first
        return shown.evaluate("own => own.tagName === 'MARK' ? own.textContent : null")

    def answer(self, most=1000, verdict=is_lack_of_documentation):
        for _ in range(most):
            if (text := self.question()) is None:
                break
            self.asked.append(text)
            self.press("y" if verdict(text) else "n")

    def saved(self):
        self.sees("All answers saved", "#saving")

    def inspect(self, screen):
        """axe finds nothing serious, and the screen fits a phone. SNOWSIFT_TEST_PICTURES keeps pictures."""
        found = Axe().run(self.page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], each["nodes"][0]["html"]) for each in serious], screen
        for suffix, size in (("-phone", PHONE), ("-tablet", TABLET), ("", DESKTOP)):
            self.page.set_viewport_size(size)
            if folder := os.environ.get("SNOWSIFT_TEST_PICTURES"):
                self.page.screenshot(path=Path(folder, f"{screen}{suffix}.png"), full_page=True)
            assert self.fits(), screen + suffix

    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
