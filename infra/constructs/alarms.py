"""What tells people, outside Slack, that eksbot is not working. Each metric watched is billed."""

from collections.abc import Mapping

from aws_cdk import Aws
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from aws_cdk.aws_cloudwatch_actions import SnsAction
from constructs import Construct

from bot.domain.fleet.snapshot import POLL_INTERVAL
from infra.constructs.jobs import duration

_CYCLE = duration(POLL_INTERVAL)


class Alarms(Construct):
    def __init__(
        self,
        scope: Construct,
        functions: Mapping[str, lambda_.IFunction],
        dead_letters: Mapping[str, sqs.IQueue],
    ) -> None:
        super().__init__(scope, "Alarms")
        # Not encrypted: CloudWatch cannot use the key that AWS manages, and our own costs more.
        self.topic = sns.Topic(self, "Topic", display_name="eksbot", enforce_ssl=True)
        # A topic with a policy of its own loses the default one, which let alarms publish.
        self.topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[self.topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            )
        )
        self._alarm(
            "no-successful-poll",
            "No poll has succeeded for three cycles, so answers are stale and news is not told.",
            _own("SuccessfulPolls", "Maximum"),
            periods=3,
            when_absent=True,
        )
        self._alarm(
            "undelivered-messages",
            "Slack has not taken a message for two poll cycles. `/eks status` says which and why.",
            _own("UndeliveredMessages", "Minimum"),
            periods=2,
        )
        self._alarm(
            "failures",
            "A plan, card or stored item has been failing for 15 minutes. `/eks status` names it.",
            _own("Failures", "Maximum").with_(period=duration(POLL_INTERVAL / 3)),
            periods=3,
        )
        for name, queue in dead_letters.items():
            self._alarm(
                f"{name}-dead-letters",
                f"A {name} job kept failing. Fix the cause, then purge the dead-letter queue.",
                queue.metric_approximate_number_of_messages_visible(period=_CYCLE),
            )
        for name, function in functions.items():
            self._alarm(
                f"{name}-errors",
                f"The {name} function failed or timed out. See the log group /eksbot/{name}.",
                function.metric_errors(period=_CYCLE),
            )

    def _alarm(
        self,
        name: str,
        meaning: str,
        metric: cloudwatch.Metric,
        periods: int = 1,
        when_absent: bool = False,
    ) -> None:
        """Fires when the metric counts something or, with `when_absent`, nothing."""
        compare, missing = cloudwatch.ComparisonOperator, cloudwatch.TreatMissingData
        alarm = metric.create_alarm(
            self,
            name,
            alarm_name=f"eksbot-{name}",
            alarm_description=meaning,
            threshold=1,
            evaluation_periods=periods,
            comparison_operator=compare.LESS_THAN_THRESHOLD
            if when_absent
            else compare.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
            treat_missing_data=missing.BREACHING if when_absent else missing.NOT_BREACHING,
        )
        alarm.add_alarm_action(SnsAction(self.topic))
        alarm.add_ok_action(SnsAction(self.topic))


def _own(name: str, statistic: str) -> cloudwatch.Metric:
    return cloudwatch.Metric(
        namespace="eksbot",
        metric_name=name,
        dimensions_map={"service": "eksbot"},
        statistic=statistic,
        period=_CYCLE,
    )
