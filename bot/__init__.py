"""eksbot: EKS add-on news and upgrades in Slack.

    domain    pure rules, a folder a subject; each says where to start
    config    eksbot.yaml as typed values
    app       the use cases, and the records, reports, wording and ports that they share
    adapters  EKS, DynamoDB, SQS, registries, advisories, Kubernetes and GitHub
    slack     the Bolt app, the Web API client, and the views
    cli       the same questions in a terminal, and the set-up commands

Nothing does I/O on import, the clock is passed in, and nothing here has a branch for the sandbox.
A value is a frozen `msgspec.Struct`, which is also how it is stored.
"""
