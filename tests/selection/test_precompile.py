import os
import subprocess
import sys

import pytest

from enose.selection import precompile


def test_the_second_process_reaches_the_kernels_of_the_search():
    """The demo ignores its failure, so nothing else would show one."""
    env = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    log = subprocess.check_output([sys.executable, "-m", precompile.__name__], env=env, text=True)
    assert "run_swarm" in log and "run_enumeration" in log


def test_ctrl_c_ends_the_second_process(monkeypatch):
    children, start = [], subprocess.Popen
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(start(*a, **k)) or children[-1])
    with pytest.raises(KeyboardInterrupt), precompile.compiling_search():
        raise KeyboardInterrupt
    assert children[0].returncode not in (None, 0)
