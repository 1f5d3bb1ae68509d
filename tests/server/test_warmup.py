import subprocess
import sys

from tests.support.server import ROOT

LIST_COLD_KERNELS = """
import gc
from numba.core.dispatcher import Dispatcher
from mergebook.server.warmup import warm_up
warm_up()
kernels = [value for value in gc.get_objects() if isinstance(value, Dispatcher) and value.targetoptions.get("nogil")]
print(len(kernels) > 20, [kernel.__name__ for kernel in kernels if not kernel.signatures])
"""


def test_no_kernel_is_left_for_a_request_to_compile():
    result = subprocess.run([sys.executable, "-c", LIST_COLD_KERNELS], cwd=ROOT, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1:] == ["True []"], result.stderr
