import subprocess

import numba
import pytest

from enose.jit import awaits_cache, kernel
from enose.selection import precompile


@pytest.fixture
def children(monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(precompile, "cores", lambda: 2)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    return started


def double(x):
    return 2 * x


def test_a_kernel_awaits_the_cache_until_it_has_run(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled = kernel()(double)
    assert awaits_cache(compiled)
    assert compiled(2) == 4
    assert not awaits_cache(compiled)
    assert not awaits_cache(numba.njit(double))


def test_the_second_process_caches_the_svm_and_is_not_started_again(children, monkeypatch):
    """Its failure is ignored, so nothing else would show one."""
    with monkeypatch.context() as first_run:
        first_run.setattr(precompile, "awaits_cache", lambda _: True)
        with precompile.compiling_kernels(print):
            pass
    with precompile.compiling_kernels(print):
        pass
    assert [child.returncode for child in children] == [0]


def test_ctrl_c_ends_the_second_process(children, monkeypatch):
    monkeypatch.setattr(precompile, "awaits_cache", lambda _: True)
    with pytest.raises(KeyboardInterrupt), precompile.compiling_kernels(print):
        raise KeyboardInterrupt
    assert children[0].returncode not in (None, 0)
