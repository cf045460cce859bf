"""What a competent user would assemble in Python instead of Meltwatch, made as fast as we can.

It does the same work for each request and shares no code with Meltwatch or the harness.
"""

import os

# The libraries read these as they load. Each worker has one core, so more threads only compete.
os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
