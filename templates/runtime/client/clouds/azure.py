"""Microsoft Entra tokens, from azure-identity."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from . import Cloud, Grant


class Azure(Cloud):
    module = "azure.identity"
    requirement = "azure-identity"
    check_command = "az account get-access-token"

    def find(self) -> Any:
        identity = import_module(self.module)
        return identity.get_bearer_token_provider(
            identity.DefaultAzureCredential(), self.endpoint.cloud_scope
        )

    def renew(self, found: Any) -> Grant:
        return Grant({"authorization": f"Bearer {found()}"})


CLOUD = Azure
