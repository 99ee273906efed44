"""A pytest plugin that splits the tests between the two stages of .ci/run, and loses none."""

import fnmatch
from pathlib import Path

import pytest

# These run in both stages: they are quick, and a new release of a dependency would show in them.
CROSS_SECTION = (
    "tests/agents/test_trajectories.py::*MSet-FBWF-v0*",  # each further one takes 2 s to compile
    "tests/cli/test_commands.py::*",
    "tests/envs/test_seeds.py::*",
    "tests/results/test_plots.py::*",
    "tests/results/test_storage.py::*",
    "tests/reading/test_text_files.py::*",
)


def pytest_addoption(parser):
    parser.addoption("--passed", type=Path, help="the file that lists what the first stage passed")
    parser.addoption("--second-stage", action="store_true", help="run the rest, and skip nothing")


def pytest_collection_modifyitems(config, items):
    if config.option.second_stage:
        passed = config.option.passed.read_text("utf-8").splitlines()
        done = set(passed).difference(*(fnmatch.filter(passed, each) for each in CROSS_SECTION))
        items[:] = [item for item in items if item.nodeid not in done]


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workerinput"):  # only xdist's controller sees every report
        return
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if not config.option.second_stage:
        passed = [report.nodeid for report in terminal.stats.get("passed", [])]
        config.option.passed.write_text("\n".join(passed), "utf-8")
    elif terminal.stats.get("skipped"):
        terminal.write_line("\nA test was skipped although every extra is installed.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
