"""Reads calls as lines of JSON, `[method, *arguments, keywords]`, and prints the seconds of each."""

import json
import os
import sys
import time

import hongbao

address, api_key = os.environ["HONGBAO_BINARY"], os.environ["HONGBAO_API_KEY"]
with hongbao.Client(address, api_key) as client:
    for line in sys.stdin.buffer:
        method, *arguments, keywords = json.loads(line)
        start = time.perf_counter()
        getattr(client, method)(*arguments, **keywords)
        print(time.perf_counter() - start, flush=True)
