import os
import subprocess
import sys

import numba
import pytest

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

KERNEL = "from rumorshape.kernels import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
PROGRAM = """
import sys
from nested.outer import outer
print(outer(), sum(outer.stats.cache_hits.values()), "numba.np.arraymath" in sys.modules)
"""


def test_a_kernel_loads_without_the_compiler_until_one_that_it_calls_changes(tmp_path):
    package = tmp_path / "nested"
    package.mkdir()
    (package / "outer.py").write_text(KERNEL.format("from nested.middle import middle", "outer", "middle()"))
    (package / "middle.py").write_text(KERNEL.format("from nested import inner", "middle", "inner.inner()"))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(value):
        (package / "inner.py").write_text(KERNEL.format("", "inner", value))
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert run(1) == ["1", "0", "True"]
    assert run(1) == ["1", "1", "False"]
    assert run(2) == ["2", "0", "True"]


def test_a_kernel_is_compiled_again_after_its_argument_type_is_renamed(tmp_path):
    module = """
from collections import namedtuple
from rumorshape.kernels import kernel
{name} = namedtuple("{name}", "posts")
@kernel
def posts(row):
    return row.posts
print(posts({name}(3)))
"""
    for name in "Before", "After":
        (tmp_path / "renamed.py").write_text(module.format(name=name))
        command = [sys.executable, "-B", "-c", "import renamed"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True) == "3\n"
