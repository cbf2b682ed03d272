"""JSON as it is sent to a provider."""

import json

compact = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":")
).encode
