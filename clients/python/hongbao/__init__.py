"""The client for hongbao's binary protocol.

with hongbao.Client(["10.0.0.1:8681", "10.0.0.2:8681"], api_key) as client:
    envelope = client.send("alice", total=1000, count=5)
    share = client.claim(envelope.id, envelope.token, "bob")
"""

from . import calls, models
from ._async import AsyncClient
from ._blocking import Client
from ._errors import Code, Error
from ._retry import Options

__all__ = ["AsyncClient", "Client", "Code", "Error", "Options", "calls", "models"]
