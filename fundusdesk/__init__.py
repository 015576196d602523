"""FundusDesk screens fundus photographs for diabetic retinopathy and other eye disease."""

__version__ = "0.3.1"

NOTICE = (
    "A screening aid for research use, not a certified medical device. "
    "Macular oedema is not assessed."
)
