"""List prices, from the Price List API and a cache on disk. No failure here fails a scan."""

import contextlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from leaksweep.cloud import pricing
from leaksweep.cloud.calls import Clients, explain
from leaksweep.domain.prices import Price
from leaksweep.scan.parallel import as_finished

_PATIENCE = 15
_WIDTH = 4


@dataclass(frozen=True)
class Prices:
    known: dict[str, float]  # REGION/TYPE -> dollars per hour
    error: str = ""


def default_cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home, "leaksweep", "prices.json")


def look_up(clients: Clients, keys: Iterable[str], cache: Path, now: float) -> Prices:
    """Ask for the prices that are missing or old. An old one serves if that fails."""

    def ask(key: str) -> float | None:
        region, _, instance_type = key.partition("/")
        client = clients("pricing", pricing.ENDPOINT_REGION, None)
        return pricing.list_price(client, region, instance_type)

    cached, fresh, error = _load(cache), {}, ""
    wanted = sorted({key for key in keys if key not in cached or cached[key].stale(now)})
    for key, result in as_finished(ask, wanted, _PATIENCE, _WIDTH):
        if isinstance(result, Exception):
            error = error or explain(result)
        elif result is not None:
            fresh[key] = Price(usd_per_hour=result, checked_at=now)
    cached |= fresh
    if fresh:
        _save(cache, cached)
    return Prices({key: p.usd_per_hour for key, p in cached.items() if p.usd_per_hour}, error)


def _load(cache: Path) -> dict[str, Price]:
    try:
        return {
            key: Price(usd_per_hour=float(usd), checked_at=float(at))
            for key, (usd, at) in json.loads(cache.read_bytes()).items()
            if 0 < usd < 1e6
        }
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _save(cache: Path, prices: dict[str, Price]) -> None:
    draft = cache.with_suffix(f".{os.getpid()}")
    with contextlib.suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps({k: [p.usd_per_hour, p.checked_at] for k, p in prices.items()}))
        draft.replace(cache)
