"""The command line and the window: they collect input, call a procedure and show the result."""

import os

# OpenCV's idle threads would spin after every call, at a tenth of a live view's processor time.
# It reads these as it is loaded.
os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER", "0")
os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN", "0")
# So would those of OpenBLAS, beside our own threads, which fill the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
