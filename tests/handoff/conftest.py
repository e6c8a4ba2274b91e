from tests.git.fixtures import *  # noqa: F403
