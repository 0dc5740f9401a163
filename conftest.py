"""Settings for the whole suite, which the notebooks' kernels inherit."""

import os

os.environ["GBTUTOR_STRICT"] = "1"  # a lesson's claims must hold at its defaults
os.environ["TQDM_DISABLE"] = "1"  # whether a bar appears depends on timing
os.environ["GBTUTOR_CELL_TIMEOUT"] = "300"
for threads in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[threads] = "1"  # the tests run side by side, one a core
