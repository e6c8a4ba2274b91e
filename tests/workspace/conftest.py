import pytest

from tests.world import Device

MEMORY = ".agents/memory"


class Project(Device):
    """A device whose names are relative to one checkout. It has not run `setup`."""

    folder = "code/api"

    def path(self, name):
        return self.home / self.folder / name

    def process(self, *arguments, cwd="", **options):
        return super().process(*arguments, cwd=self.path(cwd), **options)

    def ws(self, *arguments, **options):
        return self.run("workspace", *arguments, **options)

    def do(self, *arguments):
        return self.git("", *arguments)

    def save(self, subject="Save"):
        self.do("add", "-A")
        self.do("commit", "-q", "-m", subject)

    def page(self, name):
        return self.read(f"{MEMORY}/{name}.md")

    def memory_files(self):
        return {name: file for name, file in self.files().items() if MEMORY in name}

    def hook(self, **options):
        assert self.run("hook", "checkpoint", "--agent", "claude-code", **options) == ""


def listed(text, heading):
    section = text.replace("\r", "").split(f"## {heading}", 1)[1].split("\n## ")[0]
    return [line[2:] for line in section.split("\n")[1:] if line.startswith("- ")]


@pytest.fixture
def empty(world):
    project = Project(world, "a")
    project.path("").mkdir(parents=True)
    project.do("init", "-q", "-b", "main")
    return project


@pytest.fixture
def project(empty):
    """With workspace memory in its first commit, and nothing logged."""
    empty.write("README.md", "# API\n")
    empty.ws("init", "codex")
    empty.do("add", "-A")
    empty.do("commit", "-q", "-m", "Start")
    empty.do("reflog", "expire", "--expire=all", "--all")
    return empty
