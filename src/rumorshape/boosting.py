"""LightGBM, or a message that says how to make it load.

It is slow to import and only training needs it, so import this module inside the function that trains:
``from rumorshape.boosting import lightgbm``.
"""

from rumorshape.errors import InstallError

try:
    import lightgbm
except OSError as error:
    cause = str(error).partition("\n")[0]
    raise InstallError(
        f"Training needs LightGBM, which did not load ({cause}). It needs the OpenMP library: run "
        "`brew install libomp` on macOS, or `apt install libgomp1` on Debian and Ubuntu."
    ) from error

__all__ = ["lightgbm"]
