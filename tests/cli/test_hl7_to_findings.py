"""The page that leads from an HL7 feed to findings in another system runs as it is written."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from deploy.servers import loopback
from snowsift.client import Client
from tests.support import eventually, idle

PAGE = Path(__file__).parents[2] / "docs" / "integrate" / "hl7-to-findings.md"
BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def test_the_page_runs_and_prints_what_it_says(snowsift, tmp_path):
    page, ports = PAGE.read_text(), {written: loopback.pick_port() for written in ("2575", "8099")}
    for written, port in ports.items():
        page = page.replace(written, str(port))
    for variable in ("SNOWSIFT_LISTEN", "SNOWSIFT_WEB_LISTEN"):
        snowsift.environment[variable] = f"{loopback.HOST}:{loopback.pick_port()}"
    options = {"env": snowsift.environment, "cwd": tmp_path, "text": True}

    def run(program, *words):
        if program == "export":
            snowsift.environment.update([words[0].split("=", 1)])
            return ""
        command = [sys.executable, *["-m", "snowsift"] * (program == "snowsift"), *words]
        if words[-1] == "&":
            process = stack.enter_context(subprocess.Popen(command[:-1], **options))
            stack.callback(process.kill)
            port = ports["2575" if program == "snowsift" else "8099"]
            eventually(lambda: process.poll() is not None or not loopback.is_free(port))
            assert process.poll() is None
        elif ">" in words:
            (tmp_path / words[-1]).write_text(run(program, *words[:-2]))
        elif program == "snowsift":
            if words[0] == "concept":
                # A reader is slower than the import of two notes.
                with Client(snowsift.environment["SNOWSIFT_LISTEN"], home=snowsift.home) as client:
                    idle(client, "ward")
            return snowsift(*words).stdout
        else:
            return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout
        return ""

    line, printed, compared = "", "", 0
    with ExitStack() as stack:
        for prose, language, block in BLOCK.findall(page):
            if language == "sh":
                for line in block.splitlines():
                    printed = run(*shlex.split(line))
            elif language == "text":
                eventually(lambda: run(*shlex.split(line)) == block)  # noqa: B023
                compared += 1
            else:
                (tmp_path / re.findall(r"`(\w+\.\w+)`", prose)[-1]).write_text(block)
    assert compared == 3 and "subscription ehr" in printed and "mllp north" in printed
