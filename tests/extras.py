"""Skipping a test whose library the light `test` extra leaves out."""

from importlib.util import find_spec

import pytest

# Any other library that a test needs is in the `dev` extra.
_EXTRAS = {"distributed": "dask", "stable_baselines3": "sb3", "torch": "torch"}


def needs(*libraries):
    """Skip this test, or this whole file, unless the libraries are installed."""
    __tracebackhide__ = True
    for library in libraries:
        if find_spec(library) is None:
            extra = _EXTRAS.get(library, "dev")
            pytest.skip(f'needs {library}: pip install -e ".[{extra}]"', allow_module_level=True)
