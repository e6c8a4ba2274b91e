from tests.remote.fixtures import *  # noqa: F403
