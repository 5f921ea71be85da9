"""A new process, to an answer or an approval, beside a conventional bot's bare acknowledgement."""

import compileall
import shutil
from collections.abc import Callable
from pathlib import Path

import botocore
from msgspec.structs import replace

from benchmarks.results import Results, at_most, check, side_by_side
from benchmarks.rig.bench import ROOT, Bench
from benchmarks.rig.channel import buttons
from benchmarks.rig.fleets import MINORS, TYPICAL, USER
from benchmarks.rig.function import Function
from bot.domain.rollout.plans import Plan, Status
from sandbox.events import http_event
from sandbox.services.server import Request, Response, Server
from sandbox.services.slack.requests import signed_headers

_RUNS = 41
_GROUP = "S0123ABCD"


def measure(bench: Bench, results: Results) -> None:
    stage, folder = bench.stage(TYPICAL), _package_conventional_bot(bench)
    invokes: list[Request] = []

    def lambda_api(request: Request) -> Response:
        invokes.append(request)
        return Response(202)

    def ours() -> float:
        with stage.function("slack") as slack:
            return stage.answer(slack).seconds

    def conventional() -> float:
        invokes.clear()
        with Function("bot", "bolt_bot.handler", (folder, *stage.path), environ) as bot:
            invoked = bot.invoke(stage.question())
        check(invoked.result["statusCode"] == 200, f"no acknowledgement: {invoked.result}")
        check(len(invokes) == 1, "the conventional bot did not start its lazy listener")
        return invoked.seconds

    with Server(lambda_api) as server:
        environ = stage.environ() | {
            "AWS_ENDPOINT_URL_LAMBDA": server.url,
            "AWS_DATA_PATH": str(folder / "models"),
            "BOT_TOKEN": stage.slack.token,
            "SIGNING_SECRET": stage.signing_secret,
        }
        answer, ack, theirs = side_by_side(_RUNS, ours, _approval(bench), conventional)
    beside = "a conventional Bolt bot's bare ack"
    what = f"new process to the complete `/eks addons prod` answer, {TYPICAL.clusters} clusters"
    results.rows.append(at_most(what, answer, beside, theirs, 1.5))
    what = "new process to the ack of an Approve, with a user group"
    results.rows.append(at_most(what, ack, beside, theirs, 1.5))


def _approval(bench: Bench) -> Callable[[], float]:
    """Times the deciding vote on a card. The plan is put back after each."""
    shape = replace(TYPICAL, approver=_GROUP)
    stage = bench.stage(shape)
    stage.slack.groups[_GROUP] = [USER]
    stage.eks.release("coredns", "v1.99.0-eksbuild.1", MINORS)
    bench.poll_again(shape)
    card, store = stage.slack.messages()[-1], stage.deployment.wiring().ctx.store
    button = buttons(card, "Approve prod")[0]
    [offered] = store.all(Plan, button["value"])

    def approve() -> float:
        body = stage.press_request(card, button, USER)
        event = http_event(body.encode(), signed_headers(body, stage.signing_secret))
        stage.slack.calls.clear()
        with stage.function("slack") as slack:
            invoked = slack.invoke(event)
        [plan] = store.all(Plan, offered.id)
        check(invoked.result["statusCode"] == 200, f"no acknowledgement: {invoked.result}")
        check(plan.status is Status.APPROVED, "the press did not approve the plan")
        check(stage.slack.count("usergroups.users.list") == 1, "the group was not read once")
        store.commit(replace(offered, rev=plan.rev))
        return invoked.seconds

    return approve


def _package_conventional_bot(bench: Bench) -> Path:
    """It runs on eksbot's own trimmed, precompiled libraries, plus the one model that they lack."""
    folder = bench.scratch / "conventional"
    shutil.copytree(Path(botocore.__file__).parent / "data/lambda", folder / "models/lambda")
    shutil.copy(ROOT / "benchmarks/baselines/bolt_bot.py", folder)
    compileall.compile_dir(folder, quiet=2)
    return folder
