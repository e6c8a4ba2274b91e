"""What the default space has of the projects that named spaces claim."""

from memsync.home import Home
from memsync.model.keys import GLOBAL, Key, Scope
from memsync.places.projects.spaces import space_of, space_of_names
from memsync.store.choices import alias_key
from memsync.store.store import Store


class Claimed:
    """`home` is any space's, and `store` is the default one's."""

    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store
        self._spaces: dict[str, str] = {}

    def space(self, project: str) -> str:
        if project and project not in self._spaces:
            home, choices = self._home, self._store.choices
            same = choices.project(project)
            names = [project, same, *(each for each in choices.aliases() if choices.project(each) == same)]
            known = self._store.state.peek("checkouts", {}).items()
            found = (space_of(home, root) for root, at in known if at["id"] in names)
            self._spaces[project] = space_of_names(home, *names) or next(filter(None, found), "")
        return self._spaces.get(project, "")

    def items(self, space: str) -> dict[Key, str]:
        """Each item of that space's projects, with its project. Their aliases are among them."""
        store = self._store
        collections = ((at, Scope.parse(at[0]).project) for at in store.items.collections())
        found = {
            Key(*at, name): project
            for at, project in collections
            if Key(*at, "").travels and self.space(project) == space
            for name, item in store.collection(*at).items()
            if item.heads
        }
        aliases = (each for each in store.choices.named("alias", GLOBAL) if self.space(each) == space)
        return found | {alias_key(each, kept=False): store.choices.project(each) for each in aliases}
