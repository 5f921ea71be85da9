"""Setting a CloudWatch alarm in the emulator."""

from typing import Any


def put_alarm(cloudwatch: Any, name: str, state: str) -> None:
    """Creates it if need be. Nothing feeds its metric, so it stays in this state."""
    cloudwatch.put_metric_alarm(
        AlarmName=name,
        Namespace="sandbox",
        MetricName="errors",
        Statistic="Sum",
        Period=60,
        EvaluationPeriods=1,
        Threshold=1,
        ComparisonOperator="GreaterThanThreshold",
    )
    cloudwatch.set_alarm_state(AlarmName=name, StateValue=state, StateReason="simulated")
