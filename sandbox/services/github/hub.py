"""The simulator's repositories and pull requests, and what people do to them."""

import threading
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from msgspec import Struct, field

from sandbox.services.github.git import PLAIN, Entry, Repository


class SimPull(Struct):
    repository: str
    number: int  # Counted across all repositories, so that a number alone names one.
    head: str
    base: str
    title: str
    body: str
    created_at: datetime
    state: str = "open"  # As on GitHub, a merged one is "closed".
    merged_at: datetime | None = None
    comments: list[str] = field(default_factory=list)

    @property
    def merged(self) -> bool:
        return self.merged_at is not None


class Hub:
    def __init__(self, now: Callable[[], datetime]) -> None:
        self.now = now
        self.pulls: list[SimPull] = []
        self.archives: dict[str, tuple[Repository, str]] = {}  # By the token in each one's link.
        self.list_lag = timedelta()  # How long a listing takes to show a new pull request.
        self.tree_limit = 100_000
        self.web_url = "https://github.example"
        self._repositories: dict[str, Repository] = {}
        self._lock = threading.RLock()

    def repository(self, name: str) -> Repository:
        return self._repositories[name.lower()]

    def is_listed(self, pull: SimPull) -> bool:
        return not self.list_lag or pull.created_at <= self.now() - self.list_lag

    def add_repository(
        self,
        name: str,
        files: Mapping[str, bytes],
        branch: str = "main",
        modes: Mapping[str, str] | None = None,
    ) -> None:
        with self._lock:
            self._repositories[name.lower()] = Repository(name, branch)
            if files:
                self.push(name, branch, files, modes)

    def push(
        self,
        repository: str,
        branch: str,
        files: Mapping[str, bytes],
        modes: Mapping[str, str] | None = None,
    ) -> None:
        """Commits these files and keeps the rest. A new branch starts from the default one."""
        with self._lock:
            git = self.repository(repository)
            parent = git.branches.get(branch) or git.branches.get(git.default_branch)
            tree = git.at(parent) if parent else {}
            for path, content in files.items():
                mode = (modes or {}).get(path) or (tree[path].mode if path in tree else PLAIN)
                tree[path] = Entry(mode, git.add_blob(content))
            parents = [parent] if parent else []
            git.branches[branch] = git.add_commit(git.add_tree(tree), parents, "Change files")

    def files(self, repository: str, branch: str | None = None) -> dict[str, bytes]:
        with self._lock:
            git = self.repository(repository)
            tree = git.at(git.branches[branch or git.default_branch])
            return {path: git.blobs[entry.sha] for path, entry in tree.items()}

    def merge(self, number: int) -> None:
        """Raises ValueError where GitHub would not offer the button."""
        with self._lock:
            pull = self.pulls[number - 1]
            if pull.state != "open":
                raise ValueError(f"Pull request {number} is not open.")
            git = self.repository(pull.repository)
            if git.requires_signatures and not git.commits[git.branches[pull.head]].signed:
                raise ValueError("Commits must have verified signatures.")
            git.merge(pull.base, pull.head, pull.title)
            pull.state, pull.merged_at = "closed", self.now()

    def close(self, number: int) -> None:
        with self._lock:
            self.pulls[number - 1].state = "closed"
