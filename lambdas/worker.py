"""What the functions behind a queue share: batches of jobs, a schedule, and metrics."""

from collections.abc import Callable
from typing import Any

from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    SqsFifoPartialProcessor,
    process_partial_response,
)
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from msgspec import ValidationError

from bot.adapters.queues import decode_job
from bot.app.context import log
from bot.app.jobs import Job
from lambdas.wiring import Event, Handler


def worker(do: Callable[[Job], None], on_schedule: Job, fifo: bool = False) -> Handler:
    def do_record(record: SQSRecord) -> None:
        try:
            job = decode_job(record.body)
        except (KeyError, ValidationError):
            # Another release sent it, so no retry can help. The next schedule does its work.
            log.warning("unknown job dropped", extra={"message_id": record.message_id})
        else:
            do(job)

    def handle(event: Event, context: Any) -> Event:
        if "Records" not in event:
            do(on_schedule)
            return {}
        processor = SqsFifoPartialProcessor() if fifo else BatchProcessor(EventType.SQS)
        return dict(process_partial_response(event, do_record, processor, context))

    return handle


def measure(name: str, value: int) -> None:
    metrics = EphemeralMetrics(namespace="eksbot", service="eksbot")
    metrics.add_metric(name, MetricUnit.Count, value)
    metrics.flush_metrics()
