"""cron, systemd, launchd and Task Scheduler, each running `memsync hook timer` or `memsync hook live`."""

import html
import os
import plistlib
import shutil
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from subprocess import CompletedProcess

from memsync.agents.lookup import config_home
from memsync.errors import MemsyncError, UsageError
from memsync.events import LIVE, TIMER
from memsync.home import Home
from memsync.system import launcher
from memsync.system.writes import read_if_there, replace_file

ALWAYS = 0  # in place of the minutes: the scheduler keeps `watch` running
DAY = 24 * 60  # minutes
_DEADLINE = 30  # seconds
# Only in this form can `schtasks` be told to run a task on battery.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <TimeTrigger>
      <Repetition><Interval>PT{minutes}M</Interval></Repetition>
      <StartBoundary>2020-01-01T12:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>{settings}
  </Settings>
  <Actions>
    <Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""
_LASTING = """
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>"""


def _arguments(minutes: int) -> str:
    return f"hook {LIVE if minutes == ALWAYS else TIMER}"


def _domain() -> str:
    if sys.platform == "win32":
        raise MemsyncError("Windows has no launchd")
    return f"gui/{os.getuid()}"


class Scheduler(ABC):
    name: str
    program: str

    def __init__(self, home: Home) -> None:
        self.paths, self.environment = home.paths, home.environment

    def _call(self, *command: str, given: bytes = b"", check: bool = True) -> CompletedProcess[bytes]:
        variables = self.environment.variables | {"LC_ALL": "C"}
        try:
            done = subprocess.run(command, input=given, capture_output=True, timeout=_DEADLINE, env=variables)
        except FileNotFoundError:
            raise MemsyncError(f"`{command[0]}` is not installed; choose another with --scheduler") from None
        except subprocess.TimeoutExpired:
            raise MemsyncError(f"`{command[0]}` did not answer in {_DEADLINE} seconds") from None
        if check and done.returncode:
            said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
            raise MemsyncError(f"`{' '.join(command[:3])}` failed: {said}")
        return done

    def _has(self, program: str) -> bool:
        return bool(shutil.which(program, path=self.environment.get("PATH", os.defpath)))

    def is_available(self) -> bool:
        return self._has(self.program)

    @abstractmethod
    def texts(self, minutes: int) -> dict[str, str]:
        """What would be installed, and where."""

    @abstractmethod
    def install(self, minutes: int) -> None: ...

    @abstractmethod
    def uninstall(self) -> None: ...

    @abstractmethod
    def is_installed(self) -> bool: ...

    def is_running(self) -> bool:
        return self.is_installed()

    def advice(self) -> str:
        """When it will not run although the machine is on, and the fix."""
        return ""


class Cron(Scheduler):
    name, program = "cron", "crontab"
    _MARK = b" # memsync schedule"

    def texts(self, minutes: int) -> dict[str, str]:
        hours, rest = divmod(minutes, 60)
        if minutes == ALWAYS:
            when = "* *"  # it ends at once if the last one is still running
        elif not hours and 60 % minutes == 0:
            when = f"*/{minutes} *"
        elif not rest and 24 % hours == 0:
            when = f"0 */{hours}" if hours < 24 else "0 12"
        else:
            raise UsageError("cron takes minutes that divide an hour, or hours that divide a day")
        command = launcher.shell_command(_arguments(minutes), self.environment)
        return {"crontab": f"{when} * * * {command}{self._MARK.decode()}\n"}

    def _read(self) -> bytes:
        done = self._call("crontab", "-l", check=False)
        # Any other failure must not pass for an empty crontab, which would then replace the real one.
        if done.returncode and not any(s in done.stderr.lower() for s in (b"no crontab", b"no such file")):
            return self._call("crontab", "-l").stdout
        return done.stdout

    def _replace(self, ours: bytes) -> None:
        old = self._read()
        lines = [line + b"\n" for line in old.removesuffix(b"\n").split(b"\n")] if old else []
        mine = [line for line in lines if line.rstrip().endswith(self._MARK)]
        if b"".join(mine) != ours:
            self._call("crontab", "-", given=b"".join(line for line in lines if line not in mine) + ours)

    def install(self, minutes: int) -> None:
        self._replace(self.texts(minutes)["crontab"].encode())

    def uninstall(self) -> None:
        self._replace(b"")

    def is_installed(self) -> bool:
        return self.is_available() and self._MARK in self._call("crontab", "-l", check=False).stdout


class _ByFiles(Scheduler):
    def _write(self, minutes: int) -> None:
        for path, text in self.texts(minutes).items():
            if (old := read_if_there(path)) != text.encode():
                replace_file(path, old, text.encode())

    def _remove(self) -> None:
        for path in filter(os.path.lexists, self.texts(1)):
            os.remove(path)

    def is_installed(self) -> bool:
        return any(map(os.path.exists, self.texts(1)))


class Systemd(_ByFiles):
    name, program = "systemd", "systemctl"
    _TIMER, _SERVICE = "memsync.timer", "memsync.service"

    def _control(self, *words: str, check: bool = True) -> bool:
        return self._call("systemctl", "--user", *words, check=check).returncode == 0

    def is_available(self) -> bool:
        return super().is_available() and self._control("show-environment", check=False)

    def texts(self, minutes: int) -> dict[str, str]:
        config = config_home(self.paths.home, self.environment.variables, "linux")
        folder = os.path.join(config, "systemd", "user")
        unit = "[Unit]\nDescription=Sync the memory of AI coding agents\n\n[Service]\n"
        start = f'ExecStart="%h{launcher.LINK[1:]}" {_arguments(minutes)}\n'
        service = os.path.join(folder, self._SERVICE)
        if minutes == ALWAYS:
            return {
                service: f"{unit}{start}Restart=always\nRestartSec=10\n\n[Install]\nWantedBy=default.target\n"
            }
        return {
            service: f"{unit}Type=oneshot\n{start}",
            os.path.join(folder, self._TIMER): (
                f"[Unit]\nDescription=Run memsync every {minutes} min\n\n"
                f"[Timer]\nOnActiveSec=1min\nOnUnitActiveSec={minutes}min\n\n"
                "[Install]\nWantedBy=timers.target\n"
            ),
        }

    def install(self, minutes: int) -> None:
        self._control("show-environment")  # with no user manager, write nothing
        self._write(minutes)
        self._control("daemon-reload")
        self._control("enable", "--now", self._SERVICE if minutes == ALWAYS else self._TIMER)

    def uninstall(self) -> None:
        available = self.is_available()
        for unit in (self._TIMER, self._SERVICE) if available else ():
            self._control("disable", "--now", unit, check=False)
        self._remove()
        if available:
            self._control("daemon-reload")

    def is_running(self) -> bool:
        return self.is_available() and self._control("is-active", self._TIMER, check=False)

    def advice(self) -> str:
        if sys.platform == "win32" or not self._has("loginctl"):
            return ""
        said = self._call("loginctl", "show-user", str(os.getuid()), "--property=Linger", check=False).stdout
        lingers = said.strip() == b"Linger=yes"
        return "" if lingers else "systemd stops the schedule when you log out: loginctl enable-linger"


class Launchd(_ByFiles):
    name, program = "launchd", "launchctl"
    _LABEL = "local.memsync"

    def texts(self, minutes: int) -> dict[str, str]:
        job = {
            "Label": self._LABEL,
            "ProgramArguments": [launcher.launcher(self.environment), *_arguments(minutes).split()],
            **({"KeepAlive": True} if minutes == ALWAYS else {"StartInterval": minutes * 60}),
            "ProcessType": "Background",
        }
        path = os.path.join(self.paths.home, "Library", "LaunchAgents", f"{self._LABEL}.plist")
        return {path: plistlib.dumps(job).decode()}

    def _on_job(self, verb: str) -> bool:
        return self._call("launchctl", verb, f"{_domain()}/{self._LABEL}", check=False).returncode == 0

    def install(self, minutes: int) -> None:
        self._on_job("bootout")
        self._write(minutes)
        self._call("launchctl", "bootstrap", _domain(), *self.texts(minutes))

    def uninstall(self) -> None:
        if self.is_available():
            self._on_job("bootout")
        self._remove()

    def is_running(self) -> bool:
        return self.is_available() and self._on_job("print")


class TaskScheduler(Scheduler):
    name, program = "task-scheduler", "schtasks"

    def texts(self, minutes: int) -> dict[str, str]:
        program = f'"{html.escape(launcher.launcher(self.environment), quote=False)}"'
        arguments, settings = _arguments(minutes), ""
        if minutes == ALWAYS:  # started each minute unless it runs, and with no window
            program, arguments, settings = "conhost.exe", f"--headless {program} {arguments}", _LASTING
        text = _TASK.format(minutes=minutes or 1, program=program, arguments=arguments, settings=settings)
        return {"Task Scheduler": text}

    def install(self, minutes: int) -> None:
        (text,) = self.texts(minutes).values()
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "memsync.xml")
            with open(path, "w", encoding="utf-16") as file:
                file.write(text)
            self._call("schtasks", "/Create", "/F", "/TN", "memsync", "/XML", path)

    def uninstall(self) -> None:
        self._call("schtasks", "/Delete", "/F", "/TN", "memsync")

    def is_installed(self) -> bool:
        query = ("schtasks", "/Query", "/TN", "memsync")
        return self.is_available() and not self._call(*query, check=False).returncode
