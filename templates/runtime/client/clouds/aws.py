"""Signature Version 4, with credentials from botocore."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...errors import RequestError
from ...lazy import import_late
from . import Cloud, Grant


class Aws(Cloud):
    module = "botocore.session"
    requirement = "botocore"
    check_command = "aws sts get-caller-identity"
    needs_region = True

    @staticmethod
    def configured_region() -> str | None:
        try:
            session = import_late(Aws.module).Session()
        except ImportError:
            return None
        try:
            region: str | None = session.get_config_variable("region")
        except import_late("botocore.exceptions").BotoCoreError as error:
            raise RequestError(f"the AWS profile cannot be read: {error}") from None
        return region

    def find(self) -> Any:
        session = import_late(self.module).Session()
        # A role is assumed in this region, and so in the right partition.
        session.set_config_variable("region", self.region)
        if (credentials := session.get_credentials()) is None:
            raise import_late("botocore.exceptions").NoCredentialsError()
        return credentials

    def renew(self, found: Any) -> Grant:
        # Freezing keeps a refresh from pairing one key with another's secret.
        frozen = found.get_frozen_credentials()
        auth = import_late("botocore.auth")
        return _Signer(auth.SigV4Auth(frozen, self.endpoint.cloud_scope, self.region))


class _Signer(Grant):
    def __init__(self, auth: Any) -> None:
        super().__init__({})
        self._auth = auth

    def sign(
        self, url: str, headers: Mapping[str, str], content: bytes
    ) -> Mapping[str, str]:
        # Other headers stay unsigned, since a proxy or a tracer may rewrite them.
        signed = {
            name: value
            for name, value in headers.items()
            if name in ("content-type", "host") or name.startswith("x-amz")
        }
        request_class = import_late("botocore.awsrequest").AWSRequest
        request = request_class("POST", url, signed, content)
        self._auth.add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}


CLOUD = Aws
