"""A moto server with a meter. Run as `python -m tests.bench.servers.moto_ec2 PORT`."""

import json
import logging
import re
import sys
import time
from collections import Counter
from io import BytesIO
from urllib.parse import parse_qs

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple


class Metered:
    def __init__(self):
        self.moto = DomainDispatcherApplication(create_backend_app)
        self.calls, self.spent = Counter(), 0

    def __call__(self, environ, start_response):
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        if environ["PATH_INFO"] == "/bench/meter":
            before, self.spent = self.spent, time.process_time()
            calls, self.calls = self.calls, Counter()
            start_response("200 OK", [("Content-Type", "application/json")])
            return [json.dumps({"calls": calls, "cpu": self.spent - before}).encode()]
        service = re.search(r"/([\w-]+)/aws4_request", environ["HTTP_AUTHORIZATION"])[1]
        self.calls[f"{service}:{parse_qs(body.decode())['Action'][0]}"] += 1
        return self.moto({**environ, "wsgi.input": BytesIO(body)}, start_response)


if __name__ == "__main__":
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    run_simple("127.0.0.1", int(sys.argv[1]), Metered(), threaded=True)
