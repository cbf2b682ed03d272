"""Google's Application Default Credentials, from google-auth."""

from __future__ import annotations

from typing import Any

from ...lazy import import_late
from . import Cloud, Grant


class Google(Cloud):
    module = "google.auth.transport.requests"
    requirement = "google-auth[requests]"
    check_command = "gcloud auth application-default print-access-token"

    def find(self) -> Any:
        return import_late("google.auth").default(scopes=[self.endpoint.cloud_scope])

    def renew(self, found: Any) -> Grant:
        credentials, project = found
        # A token counts as expired some minutes before it is.
        if credentials.expired or not credentials.token:
            credentials.refresh(import_late(self.module).Request())
        headers = {"authorization": f"Bearer {credentials.token}"}
        if self.endpoint.quota_header and credentials.quota_project_id:
            headers[self.endpoint.quota_header] = credentials.quota_project_id
        return Grant(headers, project)


CLOUD = Google
