"""Placing a whole fleet, without trying every team's match on every cluster."""

from bot.config.model import Config, Placement, Team
from bot.domain.fleet.clusters import Cluster


class Placer:
    """Gives what `Config.place` does. A team that matches by tag or account is looked up by it."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._anywhere: list[int] = []
        # A clue is a tag and its value, or None and an account.
        self._by_clue: dict[tuple[str | None, str], list[int]] = {}
        for index, team in enumerate(config.teams):
            key, values = next(iter(team.match.tags.items()), (None, team.match.accounts))
            for value in values:
                self._by_clue.setdefault((key, value), []).append(index)
            if not values:
                self._anywhere.append(index)

    def place(self, cluster: Cluster) -> Placement:
        return self._config.place(cluster, self.candidates(cluster))

    def candidates(self, cluster: Cluster) -> list[Team]:
        """The teams that could match, in the configuration's order."""
        indexes = {*self._anywhere, *self._by_clue.get((None, cluster.account), ())}
        for tag in cluster.tags.items():
            indexes.update(self._by_clue.get(tag, ()))
        return [self._config.teams[index] for index in sorted(indexes)]
