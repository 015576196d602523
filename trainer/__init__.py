"""Training, auditing and benchmarking models. Installed as `fundusdesk_trainer`."""

import fundusdesk  # noqa: F401  (it must switch telemetry off before timm is imported)
