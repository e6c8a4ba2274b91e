import json
import uuid
from pathlib import Path

from memsync.agents.builtin.claude_code import folder_key

HERE, THERE = "code/api", "src/service"


class Chat:
    """A transcript as Claude Code writes it."""

    def __init__(self, device, folder=HERE):
        self.id, self.last, self.cwd = str(uuid.uuid4()), None, str(device.path(folder))
        self.path = device.write(f".claude/projects/{folder_key(self.cwd)}/{self.id}.jsonl", "")

    def add(self, **record):
        record = {"parentUuid": self.last, "uuid": str(uuid.uuid4()), "cwd": self.cwd} | record
        self.last = record["uuid"]
        with self.path.open("a") as file:
            print(json.dumps(record), file=file)
        return self

    def says(self, role, content, **more):
        return self.add(type=role, message={"role": role, "content": content}, **more)

    def turn(self, asked, answer="Done."):
        return self.says("user", asked).says("assistant", [{"type": "text", "text": answer}])

    def call(self, given, output, tool="Bash"):
        call = uuid.uuid4().hex
        self.says("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}])
        return self.says("user", [{"type": "tool_result", "tool_use_id": call, "content": output}])


def pair(world, *options, url=None):
    a, b = world.devices("ab")
    for device, folder in ((a, HERE), (b, THERE)):
        device.project(folder)
        named = ("--name", device.name, "--providers", "claude-code", "--no-hooks", "--no-skill")
        device.run("setup", url or world.remote, "--yes", *named, *options)
        world.joined(device)
    b.sync()
    return a, b


def refs(world):
    return world.git("for-each-ref", "--format=%(refname)", "refs/memsync").decode().split()


def taken(device, *arguments, cwd=THERE):
    """The text of the session that `resume` writes."""
    session = device.json("resume", *arguments, cwd=cwd)["session"]
    (path,) = Path(device.home).glob(f".*/**/*{session}.jsonl")
    return path.read_text()
