"""Adding the session hooks to the agents' settings, and removing them."""

import os
from collections.abc import Iterable, Iterator
from functools import partial

from memsync.agents.hooks import HookFile, with_ours, without_ours
from memsync.agents.lookup import expand
from memsync.agents.table import Agent
from memsync.home import Home
from memsync.store.backups import Editor, Step
from memsync.system import launcher


class SessionHooks:
    def __init__(self, home: Home, only: list[str] | None = None) -> None:
        self._home, agents = home, home.agents
        agents.check(only or [])
        self._named = [agent for agent in agents.known.values() if agent.id in (only or ())]
        self._chosen: list[Agent] = []
        self.advice: list[str] = []  # for the agents that get no hooks
        for agent in self._named or agents.enabled:
            if not only and (objection := agent.hooks.objection(agents.roots[agent.id])):
                self.advice.append(f"{objection}: memsync hooks install --agent {agent.id}")
            else:
                self._chosen.append(agent)
        if without := [agent.id for agent in self._chosen if not agent.hooks.session]:
            self.advice.append(f"No hooks exist for {', '.join(without)}: memsync schedule install")

    def texts(self) -> dict[str, str]:
        """What each file would hold, were it new."""
        files = self._files(self._chosen)
        return {path: self._adding(agent, file)(None).decode() for path, agent, file in files}

    def install(self, *, dry_run: bool = False) -> list[Step]:
        if not dry_run:
            launcher.link(self._home.environment)
        editor, files = Editor(self._home.paths, dry_run=dry_run), self._files(self._chosen)
        return [editor.edit(path, (agent.id,), self._adding(agent, file)) for path, agent, file in files]

    def uninstall(self, *, dry_run: bool = False) -> list[Step]:
        """From every agent, since one that had hooks may have been disabled since."""
        editor = Editor(self._home.paths, dry_run=dry_run)
        files = self._files(self._named or self._home.agents.known.values())
        steps = [editor.edit(path, (agent.id,), partial(without_ours, file)) for path, agent, file in files]
        return [step for step in steps if step.changed or step.error]

    def unapproved(self) -> list[Agent]:
        """The agents that skip a hook of ours until the user approves it."""
        return [agent for path, agent, _ in self._files(self._chosen) if agent.hooks.awaits_approval(path)]

    def _files(self, agents: Iterable[Agent]) -> Iterator[tuple[str, Agent, HookFile]]:
        for agent in agents:
            roots = self._home.agents.roots[agent.id]
            for file in agent.hooks.session:
                # Of an agent with several editions, only those that are here.
                folder = expand(file.path.partition("/")[0], roots)
                if folder == roots["root"] or os.path.isdir(folder):
                    yield expand(file.path, roots), agent, file

    def _adding(self, agent: Agent, file: HookFile) -> "partial[bytes]":
        config = self._home.config
        each_turn = bool(config.get("hooks.publish_each_turn", True) or config.get("handoff.auto"))
        return partial(with_ours, file, agent.id, self._home.environment, each_turn)
