"""Keeps a comparison's runs on disk, so that a later command can add runs of a few scenarios."""

import hashlib
import json

from tests.bench import comparison
from tests.bench.endpoints import HERE


class History:
    def __init__(self, output, before, after):
        """Stored runs count only while both builds and the bench's own code are unchanged."""
        self.path, self._commit = output / f"against-{before.name}.json", before.name
        self._fingerprint = _fingerprint(before, after)
        self.runs = {}  # By scenario: a list of {"before": figures, "after": figures}.
        if self.path.exists():
            stored = json.loads(self.path.read_text())
            if stored["fingerprint"] == self._fingerprint:
                self.runs = stored["runs"]
            else:
                print(f"A build or the bench has changed, so the runs in {self.path} do not count")

    def count(self, scenario):
        return len(self.runs.get(scenario, ()))

    def add(self, scenario, before, after):
        self.runs.setdefault(scenario, []).append({"before": before, "after": after})
        changes = comparison.compare(self.runs)
        stored = {
            "commit": self._commit,
            "fingerprint": self._fingerprint,
            "method": comparison.METHOD,
            "comparison": changes,
            "worse": [change for change in changes if change.worse],
            "runs": self.runs,
        }
        self.path.write_text(json.dumps(stored, default=vars, indent=1))


def _fingerprint(*builds):
    digest = hashlib.sha256()
    paths = sorted(HERE.rglob("*.py"))
    for build in builds:
        paths += [build.template, *sorted(build.artifact.rglob("*"))]
    for path in paths:
        # Bytecode follows from the source, and running an artifact may add some.
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()
