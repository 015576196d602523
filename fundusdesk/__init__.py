"""FundusDesk screens fundus photographs for diabetic retinopathy and other eye disease."""

import os

__version__ = "0.5.0"

# These libraries report to their makers unless told otherwise before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
# Idle BLAS threads would spin for 45 ms of each start, and the search for plug-ins takes 20.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")

NOTICE = (
    "A screening aid for research use, not a certified medical device. "
    "Macular oedema is judged from a flat photograph, not measured."
)
