"""`pytest --trigmine`.

pytest loads this module on every run wherever trigmine is installed, so it imports very little.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("trigmine", "trigger tests of agent skills").addoption
    add("--trigmine", action="store_true", help="Run a test for each phrase of the skills.")
    add("--trigmine-router", action="append", metavar="ROUTER", help="As for `trigmine check`.")
    add("--trigmine-skills", metavar="DIR", help="The folder that holds the skills.")
    add("--trigmine-baseline", metavar="FILE", help="Default: .trigmine/baseline.json.")
    add("--trigmine-jobs", type=int, default=1, metavar="N", help="Phrases at once.")
    add("--trigmine-yes", action="store_true", help="Allow running an agent.")


def pytest_configure(config: pytest.Config) -> None:
    if config.option.trigmine and not config.option.help:
        from authoring.testing.pytest_items import TriggerTests

        config.pluginmanager.register(TriggerTests(config))
