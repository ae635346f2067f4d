"""Which accounts share an invocation of the sweeper."""

from collections import Counter

import pytest

from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.sweep import rota
from leaksweep.domain.sweep.accounts import Account

NOW = 1_800_000_000
MEMBERS = [f"{n:012}" for n in range(200)]


def groups(members, unusual=()):
    states = {each: Account(swept_at=NOW - 60) for each in members} | dict(unusual)
    made = rota.groups(members, states, NOW, Settings())
    assert sorted(account for group in made for account in group) == members
    return made


@pytest.mark.parametrize(("accounts", "size"), [(1, 1), (20, 1), (21, 2), (100, 5), (200, 10)])
def test_accounts_share_an_invocation_only_when_there_are_many(accounts, size):
    assert max(map(len, groups(MEMBERS[:accounts]))) == size


@pytest.mark.parametrize(
    "state", [Account(swept_at=NOW - 60, instances=5000), Account(swept_at=NOW - 600), Account()]
)
def test_large_or_late_account_has_an_invocation_of_its_own(state):
    assert [MEMBERS[7]] in groups(MEMBERS, {MEMBERS[7]: state})


def test_accounts_that_are_all_late_still_share_invocations():
    assert len(groups(MEMBERS, dict.fromkeys(MEMBERS, Account()))) == 20


@pytest.mark.parametrize("accounts", [10, 200])
def test_slow_accounts_take_up_one_place_between_them(accounts):
    slow = MEMBERS[: accounts : accounts // 5]

    made = groups(MEMBERS[:accounts], dict.fromkeys(slow, Account(swept_at=NOW - 60, seconds=31)))

    assert slow in made


@pytest.mark.parametrize(("period", "most"), [(60, 4), (600, 34)])
def test_hourly_listings_are_spread_over_the_hour(period, most):
    settings = Settings(period=period)
    turns = [rota.listed_in_full(MEMBERS, NOW + at, settings) for at in range(0, 3600, period)]

    assert Counter(account for each in turns for account in each) == dict.fromkeys(MEMBERS, 1)
    assert max(map(len, turns)) == most


def test_accounts_that_waited_longest_share_the_first_invocation():
    waiting = MEMBERS[19::20]

    assert groups(MEMBERS, dict.fromkeys(waiting, Account(swept_at=NOW - 120)))[0] == waiting


def test_accounts_that_never_finish_do_not_always_go_before_the_other_late_ones():
    members, settings = [f"{number:012}" for number in range(10)], Settings()
    states = {each: Account(swept_at=1000) for each in members[2:]}
    firsts = {rota.groups(members, states, 9000 + 60 * n, settings)[0][0] for n in range(60)}
    assert firsts == set(members)
