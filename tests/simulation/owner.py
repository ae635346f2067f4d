"""The requests that can be made about one cluster, and what each answer promises."""

import math
from datetime import datetime

from tests.simulation import endings
from tests.simulation.choices import Wish
from tests.simulation.cluster import COMPUTE, Cluster, Recorded, is_untraceable
from tests.simulation.http import Http, Reply
from tests.simulation.promises import ALWAYS, OWN, Choice, Cut, Ledger, Promise, Said, Terms, last
from tests.simulation.undo.rule import Down

_POLLS = (2, 3, 5, 10, 20, 40)
_ALL_BUT_HOLDS = ("opening", "lease", "lifetime", "extension", "relaunch")


def open_cluster(scene, name, region, wish, delete=(), reuse=False, lease=None):
    """Return the owner of the intent that `open` answered with, and the token that it took."""
    stack, oracle, sent, token = (
        scene.stack,
        scene.oracle,
        scene.clock.now(),
        scene.stack.new_token(),
    )
    namesakes = oracle.namesakes(region.account, name) if reuse else ()
    choices = {each: Owner(scene, each).choose(wish.adding_to, wish) for each in namesakes}
    reply = Http(stack, region.account).post(
        "/intents",
        name=name,
        token=token,
        regions=scene.rng.choice(([region.name], [])),
        nodes=100,  # More than it has, so that surveys look for the rest of each launch.
        delete=list(delete),
        lease=lease and f"{lease}s",
        reuse=reuse or None,
        **wish.body(),
    )
    answer = reply.answer
    joined = answer and oracle.clusters.get(answer["id"])
    for each, choice in choices.items():
        Owner(scene, each).settle(choice, reply if each is joined else reply.elsewhere())
    if joined:
        scene.journal.note("open: joined", f"joins {joined.id}")
        owner = Owner(scene, joined)
        owner.promise("relaunch", sent, sent + joined.recorded.lease, answer)
        owner.promise_lifetime(sent, wish, answer)
        return owner, token
    # A launcher stays out of a region that is not watched.
    if not answer or answer["joined"] or region.name not in answer["regions"]:
        if reply.may_have_landed and wish.on_expiry == "stop":
            scene.parked_names.add((region.account, name))
        return None, None
    options = {"token": token, "delete": delete, "own_lease": bool(lease)}
    return opened(scene, answer, region, wish, sent, lease, **options), token


def opened(scene, answer, region, wish, sent, lease=None, claimed=(), **options):
    """Return the owner of a new intent."""
    settings = scene.stack.settings_between(sent, scene.clock.now())
    lease = lease or min(each.lease for each in settings)
    keep_times = [each.keep_disks for each in settings]
    usual = Terms("heartbeat", keep_disks=min(keep_times))
    terms = wish.replacing(usual, min(each.keep_stopped for each in settings))
    recorded = Recorded(lease, claimed=set(claimed), reported=set(claimed))
    cluster = Cluster(
        answer["id"], answer["name"], region, Ledger(terms), sent, settings, recorded, **options
    )
    cluster.keep_times += keep_times if wish.keep_disks is None else [wish.keep_disks]
    cluster.lengths += [] if wish.ttl == math.inf else [wish.ttl or lease]
    cluster.lengths += [] if claimed else [lease]
    scene.journal.note("open: new", f"has {cluster.id} in {region.account}/{region.name}")
    scene.oracle.opened(cluster)
    owner = Owner(scene, cluster)
    owner.promise("opening" if wish.ttl else "lease", sent, sent + (wish.ttl or lease), answer)
    owner.promise("lock", sent, math.inf if claimed else sent + lease, answer)
    return owner


class Owner:
    def __init__(self, scene, cluster):
        self.scene, self.cluster, self.ledger = scene, cluster, cluster.ledger
        self.stack, self.oracle = scene.stack, scene.oracle
        self.rng, self.clock, self.journal = scene.rng, scene.clock, scene.journal
        self.http = Http(scene.stack, cluster.region.account)

    def intent_id(self):
        """Return the id to send a request to, or None if there is none now."""
        return self.cluster.id

    # A job's requests

    def renew(self, ids=()):
        return self._beat("renew", ids).answer

    def up(self, ids):
        sent, self.cluster.maybe_up = self.clock.now(), True
        if answer := self._beat("up", ids).answer:
            self.promise("lock", sent, math.inf, answer)
        return answer

    def exit(self, ids, failed, failover=False):
        """Return whether failover is permitted."""
        cluster, sent = self.cluster, self.clock.now()
        would_end = failed or self.ledger.first.lifetime == "heartbeat"
        report = self._report(failover) if would_end else None
        cluster.maybe_up |= not would_end
        reply = self.send(
            "exit", token=cluster.token, instances=ids, failed=failed, failover=failover
        )
        answer = reply.answer
        cluster.maybe_up |= not answer or answer["state"] == "up"
        if answer:
            self.journal.note(f"exits: {answer['outcome']}", f"is told: {answer['outcome_text']}")
            endings.check_answer(cluster, report, answer, self.oracle.table != ALWAYS)
            if answer["state"] == "up":
                self.promise("lock", sent, math.inf, answer)
        self._reported(report, reply, answer and answer["outcome"])
        return bool(answer and answer["ended_at"]) and self._wait_at_gate(answer)

    def fail(self, ids):
        """Return whether failover is permitted."""
        report = self._report(failover=True)
        reply = self.send("fail", token=self.cluster.token, instances=ids)
        self._reported(report, reply, reply.answer and "ended")
        return self._wait_at_gate(reply.answer)

    def end_relaunch(self, action, token, ids, **body):
        """However a relaunch ends, it does not give the cluster up."""
        self._cut(self.clock.now(), "relaunch").known_at = self.clock.now()
        report = endings.Exit(sent=self.clock.now(), via=self.cluster.id, failover=False)
        if action == "exit" and self.cluster.exits:
            self.cluster.relaunch_exits.append(report)
        if answer := self.send(action, token=token, instances=ids, **body).answer:
            report.fate = answer.get("outcome")
        report.known_at = self.clock.now()

    def claim(self, other, instance):
        """Report an instance of another cluster. That counts if the other was still live."""
        recorded = self.cluster.recorded
        other.share(instance)
        self.cluster.misreported |= "leaksweep-intent" not in instance.tags
        if self.renew([instance.id]) and self.oracle.is_surely_live(other):
            self.journal.tally("instances claimed by another intent")
            recorded.claimed.add(instance.id)

    def _beat(self, action, ids):
        cluster, sent, recorded = self.cluster, self.clock.now(), self.cluster.recorded
        reply = self.send(action, token=cluster.token, instances=list(ids))
        if answer := reply.answer:
            in_force = self.stack.settings_between(sent, self.clock.now())
            if not cluster.own_lease:
                recorded.lease = max(recorded.lease, min(each.lease for each in in_force))
            until = sent + min(recorded.lease, cluster.recorded.lease)
            self.promise("lock", sent, until, answer)
            if answer["lifetime"] == "heartbeat":
                self.promise("lease", sent, until, answer)
        return reply

    def _report(self, failover):
        report = endings.Exit(sent=self.clock.now(), via=self.cluster.id, failover=failover)
        self.cluster.exits.append(report)
        return report

    def _reported(self, report, reply, fate):
        if report and not reply.may_have_landed:
            self.cluster.exits.remove(report)
        elif report:
            report.known_at, report.fate = self.clock.now(), fate
            stays_up = fate == "stays" and reply.answer["state"] == "up"
            self._cut(report.sent, *(("lease",) if stays_up else OWN)).known_at = report.known_at

    # Anybody's requests

    def down(self, keep_for=None, own=True):
        cluster = self.cluster
        with self.scene.turn(("down", cluster.id)):
            down = Down(sent=self.clock.now(), via=cluster.id, own=own, keep_for=keep_for)
            cluster.taken_down_at = min(cluster.taken_down_at, down.sent)
            cluster.downs.append(down)
            reply = self.send("down", keep_disks=Wish(keep_disks=keep_for).body()["keep_disks"])
            down.known_at, down.answered = self.clock.now(), bool(reply.answer)
            if not reply.may_have_landed:
                cluster.downs.remove(down)
        return self._wait_at_gate(reply.answer)

    def extend(self, seconds):
        cluster, sent = self.cluster, self.clock.now()
        cluster.maybe_rescued = True
        token = self.stack.new_token()
        answer = self.send("extend", vouches=True, duration=f"{seconds}s", token=token).answer
        if answer is None:
            return
        self.promise("sign of use", sent, sent, answer)
        if answer["lifetime"] == "ttl":
            mine = (each for each in self.oracle.promises(cluster) if each.via == answer["id"])
            earlier = [each for each in mine if each.known_at < sent and each.until < math.inf]
            until = max(sent, last(earlier, "opening", "extension")) + seconds
            self.promise("extension", sent, max(until, _moment(answer["expires_at"])), answer)
        elif (answer["lifetime"], answer["state"]) != ("forever", "up"):
            self.promise("extension", sent, sent + seconds, answer)

    def hold(self, seconds):
        sent, self.cluster.maybe_rescued = self.clock.now(), True
        duration = f"{seconds}s" if seconds < math.inf else None
        if answer := self.send("hold", duration=duration, reason="a long run").answer:
            self.promise("hold", sent, sent + seconds, answer)

    def release(self, patient=False):
        cut = self._cut(self.clock.now(), "hold")
        self.send("release", patient=patient)
        cut.known_at = self.clock.now()

    def set_lifetime(self, wish):
        sent, choice = self.clock.now(), self.choose(wish.replacing, wish)
        cut = self._cut(sent + (wish.ttl or math.inf), *_ALL_BUT_HOLDS)
        reply = self.send(
            "lifetime", vouches=bool(wish.ttl), token=self.stack.new_token(), **wish.body()
        )
        self.settle(choice, reply)
        if reply.answer:
            self.promise_lifetime(sent, wish, reply.answer)
            if wish.lifetime == "ttl":  # It covers a lapsed lock too.
                self.promise("extension", sent, sent + wish.ttl, reply.answer)
        cut.known_at = self.clock.now()

    def refresh(self):
        self.send("refresh")

    # Keeping the ledger

    def promise(self, source, sent, until, answer):
        said = {"sent": sent, "known_at": self.clock.now(), "via": answer["id"]}
        self.ledger.add(Promise(source=source, until=until, notes=answer.get("notes", ()), **said))

    def promise_lifetime(self, sent, wish, answer):
        if wish.ttl:
            self.promise("lifetime", sent, sent + wish.ttl, answer)
            self.promise("lock", sent, math.inf if answer["state"] == "up" else 0, answer)

    def choose(self, change, wish):
        """Note terms that are about to be asked for."""
        cluster, sent = self.cluster, self.clock.now()

        def changed(terms):
            in_force = self.stack.settings_between(cluster.asked_at, choice.known_at)
            return change(terms, min(each.keep_stopped for each in in_force))

        choice = Choice(sent=sent, via=cluster.id, change=changed)
        self.ledger.choices.append(choice)
        cluster.maybe_rescued = cluster.maybe_up = True
        cluster.keep_times.append(wish.keep_disks or 0)
        cluster.lengths += [wish.ttl] if wish.lifetime == "ttl" else []
        return choice

    def settle(self, choice, reply):
        if reply.answer:
            choice.known_at = self.clock.now()
        elif not reply.may_have_landed:
            self.ledger.choices.remove(choice)

    def _cut(self, to, *sources):
        cut = Cut(sent=self.clock.now(), sources=sources, to=to)
        self.ledger.cut(cut)
        return cut

    # Sending

    def send(self, action, vouches=False, **body):
        """Return the reply, having checked what it says of the gate."""
        cluster, intent_id = self.cluster, self.intent_id()
        if intent_id is None:
            return Reply("not_found", None, may_have_landed=False)
        was_overdue = self.clock.now() > self.oracle.wanted_until(cluster)
        recorded, known = cluster.recorded, set(cluster.recorded.known)
        voucher = Said(sent=self.clock.now())
        cluster.vouchers += [voucher] * vouches
        if action:
            reply = self.http.post(f"/intents/{intent_id}/{action}", **body)
        else:
            reply = self.http.get(f"/intents/{intent_id}")
        voucher.known_at = self.clock.now()
        only_extends = action == "extend" and reply.answer and reply.answer["lifetime"] != "ttl"
        if vouches and (only_extends or not reply.may_have_landed):
            cluster.vouchers.remove(voucher)
        if cluster.instance:
            return reply
        cluster.ended |= reply.code == "ended"
        if answer := reply.answer:
            if was_overdue and action in ("renew", "extend", "hold"):
                self.journal.tally(f"saved while overdue: {action}")
            if answer["kept_disks"]:
                self.scene.honesty.check_kept(cluster, answer["kept_disks"], voucher.sent)
            learned = self._learn(recorded, answer, body.get("instances", ()))
            if answer["gate"] == "open" and recorded is cluster.recorded:
                self.oracle.gate_opened(cluster, known | learned)
        return reply

    def _learn(self, recorded, answer, reported):
        cluster, is_live = self.cluster, not answer["ended_at"]
        listed = {each["id"] for key in ("instances", "resources") for each in answer.get(key, ())}
        if answer["gate"] in (None, "waiting"):  # Other services' resources are not yet judged.
            listed = {each for each in listed if not each.startswith("arn:")}
        if cluster.rewound:  # A survey may name an instance whose only tie the restore has lost.
            lost = {r.id for r in cluster.resources() if is_untraceable(r)}
            listed -= lost.intersection(answer.get("uncovered", ()))
        learned = {*reported, *({r.id for r in cluster.resources() if r.kind in COMPUTE} & listed)}
        recorded.known |= learned
        if is_live:
            recorded.known_while_live |= learned
            recorded.reported.update(reported)
        else:
            cluster.ended = True
        return learned

    def _wait_at_gate(self, answer):
        for pause in _POLLS:
            if answer is None or answer["gate"] != "waiting":
                break
            self.clock.sleep(pause)
            answer = self.send("").answer
        gate = (answer["gate"] or "live again") if answer else "unknown"
        self.journal.note(f"gate: {gate}", f"the gate of {self.cluster.id} is {gate}")
        return gate == "open"


def _moment(text):
    return datetime.fromisoformat(text).timestamp() if text else 0
