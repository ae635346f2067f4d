"""One method for each route of the HTTP APIs. Each returns the route's JSON as a dict."""

import builtins
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from leaksweep.client import inputs
from leaksweep.client.endpoints import Endpoints
from leaksweep.client.errors import (
    AccessDenied,
    InvalidInput,
    LeaksweepError,
    NotFound,
    Refused,
    TeardownFailed,
    Unreachable,
)
from leaksweep.client.inputs import Duration
from leaksweep.domain.durations import format_duration
from leaksweep.domain.resources import DOWN
from leaksweep.domain.text import printable, quoted, some

T = TypeVar("T")
View = dict[str, Any]
Query = Mapping[str, str | None]

GATE_TIMEOUT = 600.0
PATIENCE = 30.0
_SLOW = 120.0  # Seconds to wait for a route that reads every region.


class Api:
    """The single steps of the protocol. `Client` adds `with` blocks that take them in order.

    An argument called `cluster` is a cluster's name or an intent id. A duration is text with a
    unit, such as "8h", or a `timedelta`. `timeout` and `patience` are in seconds. Unless it says
    otherwise, a method returns the intent as a dict.
    """

    def __init__(
        self,
        stack: str | None = None,
        url: str | None = None,
        operator_url: str | None = None,
        profile: str | None = None,
        region: str | None = None,
        session: Any = None,
    ) -> None:
        """Choose the stack and the credentials. Nothing is sent until the first call.

        With neither `url` nor `stack`, the client uses $LEAKSWEEP_URL and $LEAKSWEEP_OPERATOR_URL,
        or else the stack named by $LEAKSWEEP_STACK, or else the stack named leaksweep.

        Args:
            stack: The CloudFormation stack whose outputs give the URLs.
            url: The URL of the launcher API. It takes precedence over `stack`.
            operator_url: The URL of the operator API.
            profile: The AWS profile to sign with. Give this or `session`, not both.
            region: The region of the stack, which need not be that of the cluster.
            session: The boto3 or botocore session to sign with.
        """
        self._endpoints = Endpoints(stack, url, operator_url, profile, region, session)
        self._operator: bool | None = None

    @property
    def session(self) -> Any:
        """The botocore session that signs the requests."""
        return self._endpoints.session

    @property
    def address(self) -> tuple[str, str | None]:
        """The URL of the launcher API, and the stack's region if that is known."""
        return self._endpoints.launcher.url, self._endpoints.region

    # The steps of a launch. All but `open` need the token that `open` returned.

    def open(
        self,
        name: str,
        *,
        regions: Iterable[str] = (),
        ttl: Duration | None = None,
        forever: bool = False,
        nodes: int | None = None,
        reuse: bool = False,
        contact: str = "",
        delete: Iterable[str] = (),
        lease: Duration | None = None,
    ) -> View:
        """Record an intent and take its lock. Call this before you launch anything.

        The result includes the intent's `id`, the `tags` to put on what you launch, and the `token`
        for `renew`, `up` and `fail`. With neither `ttl` nor `forever`, the cluster lives only for
        as long as you keep calling `renew`.

        Args:
            name: The cluster's name, such as "train-7".
            regions: The regions that it may use. The default is all that the stack watches.
            ttl: Its time to live, counted from now.
            forever: Whether it has no expiry, so that only `down` ends it once it is up.
            nodes: How many instances you expect. A surplus is reported, and not deleted.
            reuse: Whether to take the lock if the cluster is already up. It keeps its lifetime.
            contact: Whom its alerts are for.
            delete: What a teardown also deletes: "volumes", "addresses" or both.
            lease: How long each heartbeat lasts. The default is the stack's `Lease`.
        """
        body = inputs.cluster(name, regions, ttl, forever, nodes, contact, delete)
        body["reuse"] = bool(reuse)
        if lease is not None:  # A stack refuses a field that it does not know, even if it is null.
            body["lease"] = inputs.duration(lease, "lease")
        try:
            return self._as_launcher("POST", "/intents", body)
        except InvalidInput as error:
            if "lease: Extra inputs" not in str(error):
                raise
            raise InvalidInput(
                "this stack is too old to give an intent its own lease: upgrade the stack, or "
                "leave the lease out to use the stack's Lease",
                error.code,
            ) from error

    def renew(
        self, id: str, token: str, instances: Iterable[str] = (), *, patience: float = PATIENCE
    ) -> View:
        """Send one heartbeat, and report the ids of any instances launched so far."""
        return self._step(id, "renew", inputs.progress(token, instances), patience)

    def up(self, id: str, token: str, instances: Iterable[str] = ()) -> View:
        """Record that the launch succeeded, and release the lock."""
        return self._step(id, "up", inputs.progress(token, instances))

    def fail(
        self,
        id: str,
        token: str,
        instances: Iterable[str] = (),
        error: str = "",
        wait: bool = True,
        *,
        timeout: float = GATE_TIMEOUT,
    ) -> View:
        """Record that the launch failed, which starts its teardown.

        With `wait`, this returns only when it is safe to launch elsewhere, and otherwise raises
        `TeardownFailed`. If `reuse` found the cluster already up, only the lock is released: the
        cluster stays up, so waiting always raises.
        """
        body = inputs.progress(token, instances) | {"error": printable(error, 300)}
        view = self._step(id, "fail", body)
        if not wait:
            return view
        if view["joined"]:
            raise TeardownFailed(
                f"do not fail over: this was a relaunch of {view['name']}, which it does not end. "
                f"`leaksweep down {view['id']}` does",
                "relaunch",
                view["id"],
            )
        return self.wait_at_gate(id, timeout)

    # Anyone in the account may read an intent. Only its owner or an operator may change it.

    def down(
        self,
        cluster: str,
        *,
        wait: bool = True,
        reason: str = "",
        unless_held: bool = False,
        timeout: float = GATE_TIMEOUT,
    ) -> View:
        """End the intent, which tears its cluster down. This cannot be undone.

        With `wait`, it then waits as `wait_at_gate` does. `reason` goes into the intent's history.
        With `unless_held`, an intent that is held is left as it is.
        """
        body = {"reason": printable(reason, 300), "unless_held": unless_held}
        view = self._change(cluster, "down", body)
        return self.wait_at_gate(view["id"], timeout) if wait and view["gate"] else view

    def wait_at_gate(self, id: str, timeout: float = GATE_TIMEOUT) -> View:
        """Wait until every known instance of an ended intent is shutting down or terminated.

        Raises `TeardownFailed` if the teardown fails or is not confirmed within `timeout`, and
        `Refused` if the intent has not ended.
        """
        path = f"/intents/{inputs.intent_id(id)}"
        deadline, pause = time.monotonic() + timeout, 0.1
        while True:
            try:
                view = self._shared("GET", path, query={"members": "false"})
                if view["gate"] != "waiting":
                    view = self._shared("GET", path)
            except Unreachable as error:
                if time.monotonic() >= deadline:
                    raise gate_unknown(id, error) from error
            else:
                if view["gate"] == "open":
                    return view
                _raise_if_wait_is_over(id, view, deadline, timeout)
            time.sleep(pause)
            pause = min(pause * 1.4, 2)

    def status(self, cluster: str, refresh: bool = False) -> View:
        """Return the intent. With `refresh`, first ask EC2 about it, which never ends it."""
        if refresh:
            return self._change(cluster, "refresh", patience=_SLOW)
        return self._shared("GET", "/lookup", query={"cluster": inputs.name(cluster)})

    def find(self, cluster: str) -> View | None:
        """Return the intent, or None if the caller's own account has none, even for an operator."""
        try:
            return self._as_launcher("GET", "/lookup", query={"cluster": inputs.name(cluster)})
        except NotFound:
            return None

    def list(
        self,
        all: bool = False,
        state: str | None = None,
        owner: str | None = None,
        account: str | None = None,
        on_bad_record: Callable[[str], object] | None = None,
    ) -> builtins.list[View]:
        """Return the intents of the caller's account, or of every account for an operator.

        `all` includes closed intents. `state`, `owner` and `account` filter the list, and `owner`
        may be any part of the owner or the contact. A record that cannot be read is skipped, and
        `on_bad_record` is called with a description of it.
        """
        query = {
            "all": "true" if all else None,
            "state": inputs.state(state),
            "owner": owner,
            "account": inputs.account(account),
        }
        send = self._as_operator if self._is_operator() else self._as_launcher
        found: dict[str, View] = {}
        for page in _pages(send, "/intents", query):
            found.update((view["id"], view) for view in page["intents"])
            if on_bad_record:
                for problem in page["bad_records"]:
                    on_bad_record(problem)
        return [*found.values()]

    def extend(self, cluster: str, duration: Duration) -> View:
        """Add `duration` to the cluster's ttl, counting from now if it has already run out.

        A cluster that lives on heartbeats can go without them for that much longer.
        """
        body = {"duration": inputs.duration(duration), "token": inputs.new_token()}
        return self._change(cluster, "extend", body)

    def hold(self, cluster: str) -> View:
        """Keep the sweeper from ending the intent, until `release` is called."""
        return self._change(cluster, "hold")

    def release(self, cluster: str) -> View:
        """Remove a hold. A cluster whose lifetime is over gets a new grace period."""
        return self._change(cluster, "release")

    def explain(self, subject: str) -> builtins.list[View]:
        """Return each intent that matches a name, intent id or resource id, with its history."""
        if not 1 <= len(subject.strip()) <= 1000:
            raise InvalidInput(f"{quoted(subject)} is not a name, an intent id or a resource id")

        def search(send: Callable[..., View]) -> builtins.list[View]:
            pages = [*_pages(send, "/explain", {"subject": subject})]
            if stories := {story["id"]: story for page in pages for story in page["intents"]}:
                return [*stories.values()]
            if bad := [problem for page in pages for problem in page["bad_records"]]:
                raise Refused(printable(bad[0]), "bad_record")
            raise NotFound(f"no record that you can read mentions {quoted(subject)}", "not_found")

        return self._either(search)

    def info(self) -> View:
        """Return the stack's settings, and who the caller is."""
        return self._shared("GET", "/info")

    # These need the stack's operator policy.

    def sweep(self) -> View:
        """Run a sweep now, and return its report."""
        return self._operate("POST", "/sweep", patience=3 * _SLOW)

    def pause(self) -> View:
        """Stop the stack from ending intents and deleting. Return its mode and who paused it."""
        return self._operate("POST", "/pause")

    def resume(self) -> View:
        """Undo `pause`, and return the stack's mode. Suspect clusters get a new grace period."""
        return self._operate("POST", "/resume")

    def approve(self, cluster: str) -> View:
        """Allow a teardown that is waiting for an operator's approval.

        A teardown waits if the breaker has paused it, or if its intent was ended while the stack
        was paused or in report mode.
        """
        return self._operate_on(cluster, "approve")

    def retry(self, cluster: str) -> View:
        """Queue another attempt at a teardown, and return without waiting for it."""
        return self._operate_on(cluster, "retry")

    def abandon(self, cluster: str) -> View:
        """Give up on a teardown and free the name. AWS keeps billing for whatever is left."""
        return self._operate_on(cluster, "abandon")

    def adopt(
        self,
        name: str,
        instances: Iterable[str],
        *,
        ttl: Duration | None = None,
        forever: bool = False,
        regions: Iterable[str] = (),
        contact: str = "",
        account: str | None = None,
        dry_run: bool = False,
    ) -> View:
        """Record an intent for instances that already exist. Give `ttl` or `forever=True`.

        This does not tag the instances. You must then put the result's `tags` on them, or they
        cannot be deleted. With `dry_run`, nothing is recorded.
        """
        body = inputs.cluster(name, regions, ttl, forever, contact=contact)
        ids = inputs.instances(instances)
        if not ids:
            raise InvalidInput("give at least one instance to adopt")
        if ttl is None and not forever:
            raise InvalidInput(
                "give a ttl or forever: nothing sends heartbeats for an adopted cluster"
            )
        body |= {"instances": ids, "account": inputs.account(account), "dry_run": dry_run}
        return self._operate("POST", "/adopt", body, patience=_SLOW)

    def health(self) -> View:
        """Return the results of the stack's checks of itself, which `leaksweep doctor` shows."""
        return self._operate("GET", "/health", patience=_SLOW)

    def unsent_alerts(self, id: str) -> builtins.list[View]:
        """Return the intent's alerts that have been raised, and that some topic still lacks."""
        return [*self._operate("GET", f"/intents/{inputs.intent_id(id)}/unsent")["alerts"]]

    def test_alert(self) -> View:
        """Publish a test alert, and return a dict with its `id`."""
        return self._operate("POST", "/test-alert")

    # These choose between the launcher API and the operator API.

    def _step(self, id: str, step: str, body: View, patience: float = PATIENCE) -> View:
        path = f"/intents/{inputs.intent_id(id)}/{step}"
        return self._as_launcher("POST", path, body, patience=patience)

    def _change(self, cluster: str, verb: str, body: View | None = None, **how: Any) -> View:
        path = f"/intents/{self.status(cluster)['id']}/{verb}"
        return self._shared("POST", path, body or {}, **how)

    def _operate_on(self, cluster: str, verb: str) -> View:
        view = self._operate("GET", "/lookup", query={"cluster": inputs.name(cluster)})
        return self._operate("POST", f"/intents/{view['id']}/{verb}")

    def _as_launcher(self, method: str, path: str, body: View | None = None, **how: Any) -> View:
        return self._endpoints.launcher.call(method, f"/v1{path}", body, **how)

    def _as_operator(self, method: str, path: str, body: View | None = None, **how: Any) -> View:
        return self._endpoints.operator.call(method, f"/v1/operator{path}", body, **how)

    def _shared(self, method: str, path: str, body: View | None = None, **how: Any) -> View:
        return self._either(lambda send: send(method, path, body, **how))

    def _either(self, ask: Callable[[Callable[..., View]], T]) -> T:
        """Ask the launcher API. If it denies access or finds nothing, try as an operator."""
        try:
            return ask(self._as_launcher)
        except (AccessDenied, NotFound) as refusal:
            try:
                operator = self._is_operator()
            except Unreachable:
                raise refusal from None
            if not operator:
                raise
        return ask(self._as_operator)

    def _operate(self, method: str, path: str, body: View | None = None, **how: Any) -> View:
        try:
            return self._as_operator(method, path, body, **how)
        except NotFound:
            if self._endpoints.one_url and not self._is_operator():
                raise AccessDenied(
                    f"{self._endpoints.operator.url} is not the operator API: "
                    "set LEAKSWEEP_OPERATOR_URL to the stack's output OperatorUrl",
                    "no_operator_url",
                ) from None
            raise

    def _is_operator(self) -> bool:
        if self._operator is None:
            try:
                self._as_operator("GET", "/info", patience=10)
                self._operator = True
            except (AccessDenied, NotFound) as error:
                if error.code == "credentials":
                    raise
                self._operator = False
        return self._operator


def gate_unknown(intent_id: str, error: LeaksweepError) -> TeardownFailed:
    message = f"the teardown of {intent_id} could not be confirmed, so it may still run: {error}"
    return TeardownFailed(message, "gate_unknown", intent_id)


def _raise_if_wait_is_over(id: str, view: View, deadline: float, timeout: float) -> None:
    """Given a gate that is not open, raise unless it is worth asking again."""
    if view["gate"] is None:
        raise Refused(f"{view['name']} has not ended, so it has no gate", "live", id)
    if view["gate"] == "shut" or time.monotonic() >= deadline:
        why = view["last_error"] or view["reason"]
        raise _not_open(view, why, timeout) from LeaksweepError(why, "teardown", id)


def _not_open(view: View, why: str, timeout: float) -> TeardownFailed:
    members = view.get("instances", [])
    left = tuple(m["id"] for m in members if m["standing"] == "member" and m["state"] not in DOWN)
    shut = view["gate"] == "shut"
    outcome = "was not torn down" if shut else f"is not down after {format_duration(timeout)}"
    running = f", and {some(left)} may still be running" if left else ""
    return TeardownFailed(
        f"{view['name']} {outcome}{running}: {why}. See `leaksweep explain {view['id']}`",
        "gate_shut" if shut else "gate_timeout",
        view["id"],
        left,
    )


def _pages(send: Callable[..., View], path: str, query: Query) -> Iterator[View]:
    cursor = None
    while True:
        page = send("GET", path, query={**query, "cursor": cursor})
        yield page
        if not (cursor := page["cursor"]):
            return
