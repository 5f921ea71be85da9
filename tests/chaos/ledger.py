"""The writes that DynamoDB accepted: holds, plans, runs and polls."""

from bot.adapters.store.items import decode
from bot.domain.rollout.runs import Phase
from tests.support.observations import Send, Trouble

_INTENTS = (Phase.SENDING, Phase.PROPOSED)


class Ledger:
    def __init__(self, stage, evidence):
        self._stage, self._evidence = stage, evidence
        self._polled = {}  # By cluster: as it is stored.
        self._readers = {
            ("fleet", "clusters"): self._clusters,
            ("fleet", "beat"): self._heartbeat,
            ("controls", "hold"): self._hold,
            ("plans", "plan"): self._plan,
            ("upgrades", "run"): self._run,
        }

    def note(self, params, running):
        """All that one request wrote has the same time."""
        puts = [each["Put"] for each in params.get("TransactItems", ()) if "Put" in each]
        items = [each["Item"] for each in puts or [params] if "Item" in each]
        at = self._stage.clock.now()
        for (partition, prefix), read in self._readers.items():
            for item in items:
                if item["pk"]["S"] == partition and item["sk"]["S"].startswith(f"{prefix}#"):
                    read(decode(item), at, running)

    def _clusters(self, chunk, *_):
        self._polled |= {cluster.name: cluster for cluster in chunk.clusters}

    def _heartbeat(self, beat, at, running):
        evidence, (kind, _, region) = self._evidence, beat.source.partition("/")
        if beat.error or beat.doubts:
            return
        if kind == "catalogue" and region in running.listed:
            evidence.catalogues[region].append((at, running.listed[region]))
        for (name, addon), look in running.looks.items():
            cluster = self._polled.get(name)
            if not cluster or str(cluster.scope) != beat.source or look.kept_at:
                continue
            stored = cluster.addon(addon)
            if look.version is None or not (cluster.error or not stored or stored.error):
                has_alarm = evidence.rules_of(name, at).alarm
                look.kept_at, look.alarm = at, running.alarms.get(name) if has_alarm else "OK"

    def _hold(self, hold, at, _):
        incidents = self._evidence.incidents
        known = {(each.addon, each.version, each.place, each.cause) for each in incidents}
        for place, each in enumerate(hold.incidents):
            if (hold.addon, hold.version, place, each.cause) not in known:
                facts = (hold.addon, hold.version, each.name, each.cause, at, place, each.plan)
                by = tuple(person.id for person in each.by)
                incidents.append(Trouble(*facts, by, since=each.at))
                self._stage.count(f"holds: {each.cause}", incidents[-1])

    def _plan(self, plan, at, _):
        evidence, last = self._evidence, self._evidence.plan_at(plan.id, at)
        evidence.plans[plan.id].append((at, plan))
        if plan.rollback and plan.auto and not last:
            evidence.offers[plan.id] = evidence.offer_of(plan, at)
            self._stage.count("rollbacks that began by themselves", plan.id)
        if plan.approved_at and not (last and last.approved_at):
            routes = {c.name: (c.from_version, *c.path) for c in plan.changes}
            self._stage.note(f"approved {plan.id} {plan.addon} {routes}")
        if plan.ending and not (last and last.ending):
            self._stage.count(f"plans ended: {plan.ending.reason.code}", plan.id)

    def _run(self, run, at, running):
        evidence, name = self._evidence, run.change.name
        last = evidence.run_at(run.plan, name, at)
        evidence.runs[run.plan, name].append((at, run))
        look = running.looks.get((name, run.addon))
        if look and run.seen and (run.seen.version, run.seen.status) == (look.version, look.status):
            look.kept_at, look.plan = at, run.plan
        if run.phase in _INTENTS:
            running.intents[run.plan, name] = at
        if last and (last.phase, last.step, last.reasons) == (run.phase, run.step, run.reasons):
            return
        codes = " ".join(reason.code for reason in run.reasons)
        self._stage.note(f"run {run.plan} {name} {run.version} {run.phase} {codes}")
        if run.phase in _INTENTS and not (
            last and (last.phase, last.step) == (run.phase, run.step)
        ):
            step = (run.plan, name, run.addon, run.version_before, run.version)
            evidence.intents.append(Send(*step, running.began, at, at, run.phase is Phase.PROPOSED))
