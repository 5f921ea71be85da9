"""Puts the demo together, and takes it down again."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from typing import Any

from msgspec.structs import replace

from bot.config.load import ConfigError, load, loads
from bot.config.model import Config
from bot.domain.fleet.policy import Policy
from sandbox.clock import MovedClock
from sandbox.demo.alarms import Alarms
from sandbox.demo.catalogue_file import read_catalogue
from sandbox.demo.controls import Controls
from sandbox.demo.door import Door
from sandbox.demo.options import CannotStart, Options
from sandbox.demo.page import Page
from sandbox.demo.repository import SampleRepository
from sandbox.demo.routes import Routes
from sandbox.demo.sample.advisories import publish_sample_advisories
from sandbox.demo.sample.catalogue import list_sample_versions
from sandbox.demo.sample.fleet import add_sample_fleet
from sandbox.demo.sample.people import add_people
from sandbox.demo.scheduler import Scheduler
from sandbox.emulator import Emulator, EmulatorFailed
from sandbox.services.server import Server
from sandbox.world import World


@contextmanager
def running(options: Options) -> Iterator[str]:
    """Yields the page's URL once the demo is ready."""
    # What the user can get wrong comes before what is slow.
    config = _config(options)
    catalogue = read_catalogue(options.catalogue) if options.catalogue else None
    door = Door()
    with ExitStack() as stack:
        server = stack.enter_context(_listen(door, options.port))
        try:
            emulator = stack.enter_context(Emulator())
        except EmulatorFailed as error:
            raise CannotStart(f"the emulator failed: {str(error).splitlines()[-1]}") from None
        world = stack.enter_context(_world(emulator, options)).deploy(config)
        add_people(world.slack, config)
        publish_sample_advisories(world)
        alarms = Alarms(world, config)
        simulated = not options.eks_url
        if simulated:
            if catalogue:
                world.eks.set_catalogue(catalogue)
            else:
                list_sample_versions(world.eks)
            add_sample_fleet(world, config)
        repository = SampleRepository(world, config)
        world.github.web_url = f"{server.url}/#"  # The page shows what is open.
        scheduler = stack.enter_context(Scheduler(world, by_itself=simulated))
        # Work that is under way fails when its services go, which is not worth telling.
        stack.callback(logging.disable)
        if simulated:
            scheduler.tick()
        controls = Controls(world, scheduler, config, repository) if simulated else None
        page = Page(world, scheduler, config, controls, alarms, has_slack=not options.slack_url)
        door.open(Routes(world, scheduler, page).table)
        yield server.url


def _config(options: Options) -> Config:
    if not options.config:
        sample = loads(files("sandbox.demo.sample").joinpath("eksbot.yaml").read_text("utf-8"))
        # Another EKS knows nothing of the sample's second account, Kubernetes APIs, hazard or pins.
        staging = replace(sample.environments["staging"], policy=Policy())
        elsewhere = replace(sample, accounts=(), self_managed=False, hazards=())
        elsewhere = replace(elsewhere, environments={**sample.environments, "staging": staging})
        return elsewhere if options.eks_url else sample
    try:
        return load(options.config)
    except ConfigError as error:
        first, more = str(error).splitlines()[0], len(error.problems) - 1
        rest = f" (and {more} more, which `eksbot check` lists)" if more else ""
        raise CannotStart(first + rest) from None


def _listen(door: Door, port: int) -> Server:
    try:
        return Server(door.handle, port)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno else error
        raise CannotStart(f"cannot listen on port {port}: {why}; try another --port") from None


def _world(emulator: Emulator, options: Options) -> World:
    registry: dict[str, Any] = (
        {"registry_url": options.registry_url} if options.registry_url else {}
    )
    return World(
        emulator,
        MovedClock(),
        signing_secret=options.signing_secret,
        eks_url=options.eks_url,
        # Slack's SDK puts a method's name straight after the base.
        slack_url=options.slack_url and f"{options.slack_url}/",
        **registry,
    )
