"""Add the deployment's missing secrets to .env. Existing values are kept."""

import re
import secrets
import sys
from pathlib import Path

SECRETS = (
    "NEWSPRISM_TOKEN",
    "NEWSPRISM_QDRANT_API_KEY",
    "DATABASE_PASSWORD",
    "GRAFANA_PASSWORD",
    "GRAFANA_DATABASE_PASSWORD",
)


def add_secrets(path):
    """Append random values for the secrets missing from `path`, and return their names."""
    path.touch(mode=0o600)
    text = path.read_text(encoding="utf-8-sig")
    missing = [name for name in SECRETS if not re.search(rf"(?m)^\s*(export )?{name}\s*=", text)]
    if missing:
        path.chmod(0o600)
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" if text and not text.endswith("\n") else "")
            file.writelines(f"{name}={secrets.token_hex(24)}\n" for name in missing)
    return missing


if __name__ == "__main__":
    if added := add_secrets(Path(".env")):
        print(f"Wrote {', '.join(added)} to .env", file=sys.stderr)
