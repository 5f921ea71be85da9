"""Each AWS call that the functions make, as IAM would see it: who, what action, on what."""

from unittest.mock import patch

from msgspec import Struct

from sandbox.emulator import OWN_ACCOUNT
from tests.support.table_access import leading_keys

_QUEUES = {"poller": "PollJobsQueue", "notifier": "NotifyJobsQueue", "upgrader": "UpgradeJobsQueue"}
_SECRETS = {"slack": "SecretsSlack", "github": "SecretsGitHub"}


class Call(Struct, frozen=True):
    caller: str  # A function's name, or the ARN of a role that was assumed.
    action: str
    resource: str  # An ARN, or the template's name for one of the stack's own resources.
    partitions: tuple[str, ...] = ()  # All that the request names, in a transaction too.


class Recorder:
    def __init__(self, bot):
        self.calls = set()
        self.session_names = set()
        self._eks, self._clusters, self._roles = bot.eks, {}, {}
        deployment = bot.deployment
        self._queues = {url: _QUEUES[function] for function, url in deployment.queues.items()}
        unrecorded, new_session = deployment.wiring, deployment.new_session

        def wiring(function=""):
            def watched_session():
                return self._watch(new_session(), function) if function else new_session()

            with patch.object(deployment, "new_session", watched_session):
                return unrecorded(function)

        deployment.wiring = wiring

    def by(self, caller):
        return {(call.action, call.resource) for call in self.calls if call.caller == caller}

    def _watch(self, session, function):
        make = session.client

        def client(service, *args, **options):
            made, role = make(service, *args, **options), options.get("aws_access_key_id")
            caller = self._roles[role] if role else function
            account = caller.split(":")[4] if role else OWN_ACCOUNT

            def note(params, model, context, **_):
                context["role"] = params.get("RoleArn")
                place = f"arn:aws:{service}:{made.meta.region_name}"
                for action, *rest in self._needs(service, model.name, params, place, account):
                    self.calls.add(Call(caller, f"{service}:{action}", *rest))
                if passed := params.get("serviceAccountRoleArn"):
                    self.calls.add(Call(caller, "iam:PassRole", passed))

            def assumed(parsed, context, **_):
                self._roles[parsed["Credentials"]["AccessKeyId"]] = context["role"]

            made.meta.events.register("before-parameter-build", note)
            made.meta.events.register("after-call.sts.AssumeRole", assumed)
            return made

        session.client = client
        return session

    def _needs(self, service, operation, params, place, account):
        match service, operation:
            case "dynamodb", _:
                keys = leading_keys(operation, params)
                partitions = tuple(sorted({partition for _, partition in keys}))
                return [(action, "StoreTable", partitions) for action, _ in keys]
            case "sqs", _:
                return [(operation.removesuffix("Batch"), self._queues[params["QueueUrl"]])]
            case "secretsmanager", _:
                return [(operation, _SECRETS[params["SecretId"].rpartition("-")[2]])]
            case "sts", "AssumeRole":
                self.session_names.add((params["RoleArn"], params["RoleSessionName"]))
                return [(operation, params["RoleArn"])]
            case "ecr", _:
                repository = f"{params['registryId']}:repository/{params['repositoryName']}"
                return [(operation, f"{place}:{repository}")]
            case "ssm", _:
                return [(operation, f"{place}::parameter{name}") for name in params["Names"]]
            case "eks", _ if cluster := params.get("clusterName") or params.get("name"):
                arn = f"{place}:{account}:cluster/{cluster}"
                return [(operation, self._eks_resource(arn, params))]
        return [(operation, "*")]

    def _eks_resource(self, arn, params):
        self._clusters |= {each.arn: each for each in self._eks.clusters}  # Deleted ones stay.
        cluster = self._clusters.get(arn)
        if cluster and (name := params.get("addonName")):
            return cluster.addons[name].arn
        if cluster and (name := params.get("nodegroupName")):
            return next(n["nodegroupArn"] for n in cluster.nodegroups if n["nodegroupName"] == name)
        return arn
