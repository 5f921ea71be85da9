"""A synthesized template, read with its references written out."""

import json
import re
from fnmatch import fnmatchcase

from sandbox.emulator import OWN_ACCOUNT

FUNCTIONS = ("poller", "notifier", "upgrader", "slack")
PSEUDO = {"AWS::Partition": "aws", "AWS::AccountId": OWN_ACCOUNT, "AWS::Region": "us-east-1"}


class Template:
    """A resource is named by its logical id without CDK's hash, and so is a reference to it."""

    def __init__(self, out):
        self.path = out / "eksbot.template.json"
        self.raw = json.loads(self.path.read_text())
        self.resources = {_name(id): _plain(body) for id, body in self.raw["Resources"].items()}
        self.outputs = {name: _plain(out["Value"]) for name, out in self.raw["Outputs"].items()}

    def __getitem__(self, name):
        return self.resources[name]["Properties"]

    def all(self, kind):
        return {name: self[name] for name, body in self.resources.items() if body["Type"] == kind}

    def function(self, name):
        return self[f"{name.title()}Function"]

    def grants(self, function):
        return grants(self._statements(function))

    def may(self, function, action, partition):
        """Whether any statement lets a function do this in one of the table's partitions."""
        for statement in self._statements(function):
            keys = statement.get("Condition", {}).get("ForAllValues:StringEquals", {})
            is_there = partition in keys.get("dynamodb:LeadingKeys", [partition])
            granted = (pattern for pattern, _ in grants([statement]))
            if is_there and any(fnmatchcase(f"dynamodb:{action}", each) for each in granted):
                return True
        return False

    def _statements(self, function):
        return statements(self[self.function(function)["Role"]])


def statements(role):
    return [each for policy in role["Policies"] for each in policy["PolicyDocument"]["Statement"]]


def grants(statements):
    return {
        (action, resource)
        for statement in statements
        if statement["Effect"] == "Allow"
        for action in listed(statement["Action"])
        for resource in listed(statement["Resource"])
    }


def covers(grant, call):
    return grant[0] == call[0] and fnmatchcase(call[1], grant[1])


def listed(value):
    return value if isinstance(value, list) else [value]


def _name(logical_id):
    return re.sub("[0-9A-F]{8}$", "", logical_id)


def _plain(value):
    match value:
        case {"Ref": name} | {"Fn::GetAtt": [name, _]}:
            return PSEUDO.get(name, _name(name))
        case {"Fn::Join": [between, parts]}:
            return between.join(map(_plain, parts))
        case dict():
            return {key: _plain(inner) for key, inner in value.items()}
        case list():
            return [_plain(inner) for inner in value]
    return value
