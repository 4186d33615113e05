"""The whole table: `python -m table`."""

import os

for pinned in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would slow the peers' matrix products
    os.environ.pop(pinned, None)
