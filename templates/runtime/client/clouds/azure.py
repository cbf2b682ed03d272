"""Microsoft Entra tokens, from azure-identity."""

from __future__ import annotations

from typing import Any

from ...lazy import import_late
from . import Cloud, Grant


class Azure(Cloud):
    module = "azure.identity"
    requirement = "azure-identity"
    check_command = "az account get-access-token"

    def find(self) -> Any:
        identity = import_late(self.module)
        return identity.get_bearer_token_provider(
            identity.DefaultAzureCredential(), self.endpoint.cloud_scope
        )

    def renew(self, found: Any) -> Grant:
        return Grant({"authorization": f"Bearer {found()}"})


CLOUD = Azure
