"""The client for hongbao's binary protocol.

with hongbao.Client(["10.0.0.1:8681", "10.0.0.2:8681"], api_key) as client:
    envelope = client.send("alice", total=1000, count=5)
    share = client.claim(envelope.id, envelope.token, "bob")
"""

from . import calls, models
from ._async import AsyncClient
from ._blocking import Client
from ._codes import Code
from ._errors import Error
from ._pages import each, each_async
from ._retry import Options
from ._webhook import InvalidWebhook, verify_webhook

__all__ = [
    "AsyncClient",
    "Client",
    "Code",
    "Error",
    "InvalidWebhook",
    "Options",
    "calls",
    "each",
    "each_async",
    "models",
    "verify_webhook",
]
