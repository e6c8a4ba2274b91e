from pathlib import Path

import pytest

from tests.conformance import install
from tests.conformance.harness import Sandbox

HERE = Path(__file__).resolve().parent


def pytest_ignore_collect(config):
    """These tests run only when this folder, or something in it, is named on the command line."""
    named = (config.invocation_params.dir / argument.partition("::")[0] for argument in config.args)
    return None if any(path.resolve().is_relative_to(HERE) for path in named) else True


@pytest.fixture(autouse=True)
def installed_programs(world):
    if not install.is_installed():
        pytest.fail(f"the agents are not in {install.FOLDER}; run `{install.COMMAND}`", pytrace=False)
    world.installed = True


@pytest.fixture
def sandbox():
    made = Sandbox()
    yield made
    made.close()
