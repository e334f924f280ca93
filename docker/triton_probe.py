"""`triton_probe.py HOST:PORT` encodes a text, since Triton reports a model as ready after its Python died."""

import http.client
import json
import sys

TEXT = {"name": "TEXT", "datatype": "BYTES", "shape": [1, 1], "data": ["Ready?"]}

if __name__ == "__main__":
    connection = http.client.HTTPConnection(sys.argv[1], timeout=20)
    connection.request("POST", "/v2/models/encoder/infer", json.dumps({"inputs": [TEXT]}))
    sys.exit(connection.getresponse().status != 200)
