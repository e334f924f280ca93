"""Runs programs that refuse root as `nobody`. For any other user, nothing here changes anything."""

import os
import pwd
import subprocess
from pathlib import Path
from typing import Any


def hand_over(*paths: Path) -> None:
    """Gives files or folders that we made to the user who will run the program."""
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        for path in paths:
            os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)


def popen_arguments(command: list[str], folder: Path) -> dict[str, Any]:
    """Returns the `subprocess` arguments for a program, named by its full path, that works in `folder`."""
    if os.geteuid() != 0:
        return {"args": command}
    nobody = pwd.getpwnam("nobody")
    identity: dict[str, Any] = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    reach = ["test", "-x", command[0], "-a", "-r", str(folder), "-a", "-x", str(folder)]
    if subprocess.run(reach, check=False, **identity).returncode == 0:
        return {"args": command, **identity}
    # A closed folder, such as /root, lies on the way and is not ours to open. The program keeps one of
    # root's rights: to read and pass through, though not to write. Both programs ask access(2) about
    # their files, which ignores that right without the secure bit.
    setpriv = [
        "setpriv",
        f"--reuid={nobody.pw_uid}",
        f"--regid={nobody.pw_gid}",
        "--clear-groups",
        "--inh-caps=-all,+dac_read_search",
        "--ambient-caps=-all,+dac_read_search",
        "--securebits=+no_setuid_fixup",
        "--no-new-privs",
    ]
    return {"args": [*setpriv, *command]}
