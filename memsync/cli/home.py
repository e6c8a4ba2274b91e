"""The home in which a command runs. This is where commands read the environment."""

from memsync.fast.snapshot import known_paths
from memsync.home import Home
from memsync.system.config import require_setup
from memsync.system.environment import Environment


def load_home() -> Home:
    environment = Environment.current()
    return Home.load(environment, known_paths(environment))


def set_up() -> Home:
    """The home, for a command that needs `setup`, or `init` in this folder."""
    home = load_home()
    require_setup(home.config, home.environment.folder)
    return home
