"""The launcher API."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from leaksweep.domain.basics.names import fingerprint
from leaksweep.handlers import bodies, routes, telemetry, views, wiring
from leaksweep.handlers.views import IntentView
from leaksweep.handlers.web import Api, current
from leaksweep.service.lifecycle import launch

app = Api(operator=False)
handle = app.serve


@telemetry.logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> Any:
    return handle(wiring.deployed(), event, context)


@app.post("/v1/intents", summary="Record an intent and take its lock, before calling EC2")
def open_intent(body: bodies.Open) -> IntentView:
    services, caller = current()
    record = launch.open_intent(services, caller, routes.request_of(body), body.reuse)
    joined = record.intent.opener != fingerprint(body.token)
    return {**views.full(services, record), "token": body.token, "joined": joined}


@app.post("/v1/intents/<intent_id>/renew", summary="One heartbeat")
def renew(intent_id: str, body: bodies.Progress) -> IntentView:
    services, caller = current()
    record = launch.renew(services, caller, intent_id, body.token, body.instances)
    return views.brief(services, record)


@app.post("/v1/intents/<intent_id>/up", summary="The launch worked")
def up(intent_id: str, body: bodies.Progress) -> IntentView:
    services, caller = current()
    return views.full(services, launch.up(services, caller, intent_id, body.token, body.instances))


@app.post(
    "/v1/intents/<intent_id>/fail",
    summary="The launch failed. Fail over only once the gate is open, never if it is null",
)
def fail(intent_id: str, body: bodies.Fail) -> IntentView:
    services, caller = current()
    record = launch.fail(services, caller, intent_id, body.token, body.instances, body.error)
    view = views.full(services, record)
    view["joined"] = record.intent.opener != fingerprint(body.token)
    if view["joined"]:
        view["gate"] = None  # A failed relaunch never permits failover.
    return view


@app.post("/v1/intents/<intent_id>/exit", summary="The job is over. The answer has the outcome")
def job_exit(intent_id: str, body: bodies.Exit) -> IntentView:
    services, caller = current()
    record, outcome = launch.job_exit(services, caller, intent_id, **body.model_dump())
    return {**views.full(services, record), "outcome": outcome.fate, "outcome_text": outcome.text}


@app.post("/v1/probe", summary="A write that shows the sweeper that launchers can be heard")
def probe() -> dict[str, bool]:
    services, _ = current()
    services.store.write_probe(services.clock.now())
    return {"ok": True}


routes.add_shared(app, "/v1")
