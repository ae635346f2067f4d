"""List prices, from the Price List API and a file that keeps them. No failure here fails a scan."""

import contextlib
import json
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from leaksweep.cloud import pricing
from leaksweep.cloud.calls import Clients, explain
from leaksweep.cloud.parallel import in_threads
from leaksweep.domain.prices import Price, PriceCache

_PATIENCE = 15
_THREADS = 4


def default_cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home, "leaksweep", "prices.json")


def look_up(
    clients: Clients, keys: Iterable[str], file: Path, now: float
) -> tuple[PriceCache, str | None]:
    """Ask for the prices that are missing or old, and return them with the first error, if any.

    A failure is not saved, so that the next scan asks again. An old price serves meanwhile.
    """
    saved = _load(file)
    cache = PriceCache(lambda key: saved.setdefault(key, Price()))
    wanted = list(cache.stale(sorted(set(keys)), now))
    jobs = [partial(pricing.list_price, clients, key) for key in wanted]
    results = in_threads(jobs, _THREADS, _PATIENCE)
    found = {key: usd for key, usd in zip(wanted, results, strict=True) if isinstance(usd, float)}
    for key, usd in found.items():
        cache.get(key).renew(usd, now)
    if found:
        _save(file, {key: price for key, price in saved.items() if price.usd_per_hour})
    return cache, next((explain(each) for each in results if isinstance(each, Exception)), None)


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
