"""One pass of Cloud Custodian's own command line, as a handler. It runs in Custodian's Python."""

from c7n.cli import main


def handler(event, context):
    try:
        main(event["arguments"])
    except SystemExit as stop:
        return {"status": stop.code or 0}
    return {"status": 0}
