"""Whatever is typed is either understood exactly, or refused with a line that is safe to print."""

from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaksweep.cloud.calls import filters
from leaksweep.domain.basics import names
from leaksweep.domain.basics.durations import LONGEST, format_duration, parse_duration
from leaksweep.domain.basics.errors import BadInput
from leaksweep.domain.basics.settings import NAMES, Settings
from leaksweep.domain.basics.text import printable

untimed = settings(deadline=None, database=None)
PARSERS = [
    parse_duration,
    names.parse_name,
    names.parse_contact,
    names.parse_token,
    names.parse_intent_id,
    lambda text: names.parse_regions([text]),
    lambda text: names.parse_instances([text]),
    lambda text: names.parse_accounts([text]),
    names.parse_kinds,
    lambda text: names.parse_delete([text]),
    *(lambda text, name=name: Settings.parse({name: text}) for name in NAMES),
]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("2h", 7200),
        ("30M", 1800),
        ("1h30m", 5400),
        ("1.5h", 5400),
        ("2 hours", 7200),
        (" 1 hour, 30 minutes ", 5400),
        ("2\u00a0h", 7200),
        ("7D", 604800),
        ("PT2H", 7200),
        ("P1DT12H", 129600),
        ("2w", 1209600),
    ],
)
def test_durations_as_people_type_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text",
    [
        "",
        "h",
        "0s",
        "-1h",
        "1,5h",
        "1h30",
        "1h1h",
        "P1M",
        "1M",
        "PT",
        "P",
        "1mo",
        "500ms",
        "1e3s",
        "99999d",
    ],
)
def test_duration_that_could_be_misread_is_refused(text):
    with pytest.raises(BadInput):
        parse_duration(text)


def test_bare_number_is_refused_with_an_example():
    with pytest.raises(BadInput, match=r"has no unit.*90s"):
        parse_duration("90")


@untimed
@given(st.integers(1, LONGEST))
def test_formatted_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@untimed
@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 99), st.sampled_from(["", " "]))
def test_spellings_of_one_duration_agree(days, hours, minutes, gap):
    expected = 60 * (minutes + 60 * (hours + 24 * days))
    assert parse_duration(gap.join([f"{days}d", f"{hours}{gap}HOURS", f"{minutes}min"])) == expected
    assert parse_duration(f"P{days}DT{hours}H{minutes}M") == expected


@untimed
@given(st.text() | st.text("0123456789.hmsdPT ,-\n\x1b"))
def test_any_text_is_parsed_or_refused_in_one_printable_line(text):
    for parse in PARSERS:
        try:
            parse(text)
        except BadInput as error:
            assert str(error).isprintable()


@untimed
@given(st.text(max_size=8))
def test_accepted_name_is_stable_and_inert(text):
    try:
        name = names.parse_name(text)
    except BadInput:
        return
    assert names.parse_name(name) == name
    assert name.isprintable()
    assert not set(name) & set("*?\\'\"`$<>[]#;|& ")


@pytest.mark.parametrize("name", ["train-7", "訓練-7", "प्रशिक्षण", "team/job:1.2_a"])
def test_names_in_any_script_work(name):
    assert names.parse_name(name) == name


def test_composed_and_decomposed_letters_are_one_name():
    assert names.parse_name("cafe\u0301") == names.parse_name("caf\u00e9")


@pytest.mark.parametrize("name", ["*", "a*", "a\nb", "\x1b[31m", "<b>", "it's", "-f", "a\u202eb"])
def test_name_that_could_act_as_code_is_refused(name):
    with pytest.raises(BadInput, match="name"):
        names.parse_name(name)


def test_lists_tolerate_case_spaces_and_repeats():
    assert names.parse_regions([" US-East-1 , us-gov-west-1", "us-east-1"]) == (
        "us-east-1",
        "us-gov-west-1",
    )


@untimed
@given(st.from_regex(names.DEPLOYMENT, fullmatch=True), st.text(), st.text())
def test_id_belongs_to_its_deployment_and_to_no_shorter_one(deployment, name, token):
    intent = names.intent_id_for(deployment, "123456789012", name, token)
    assert names.deployment_of(intent) == deployment
    for shorter in (deployment[:end] for end in range(1, len(deployment))):
        assert not names.is_our_tag(intent, shorter)
        assert not fnmatchcase(intent, f"{shorter}-{'?' * names.RANDOM_LENGTH}")


def test_filter_values_cannot_act_as_wildcards_or_be_empty():
    assert filters({"key-name": ["a*b?\\"]}) == [{"Name": "key-name", "Values": ["a\\*b\\?\\\\"]}]
    with pytest.raises(ValueError, match="no values"):
        filters({"instance-id": []})


@untimed
@given(st.text(), st.integers(4, 50))
def test_printable_is_one_bounded_line(text, limit):
    line = printable(text, limit)
    assert line.isprintable()
    assert len(line) <= limit


def test_kinds_as_people_type_them():
    assert names.parse_kinds(" EKS,network  SageMaker,") == ("ec2", "network", "eks", "sagemaker")
    assert names.parse_kinds("All") == ("ec2", "network", "eks", "emr", "sagemaker", "hosts")
    with pytest.raises(BadInput, match="'rds' is not a group of kinds"):
        names.parse_kinds("eks,rds")


def test_settings_read_back_and_name_what_is_wrong():
    chosen = Settings.parse(
        {"mode": " Enforce", "regions": "ALL", "grace": "1h30m", "breaker": "0"}
    )
    assert Settings.parse(chosen.as_text()) == chosen
    assert (chosen.mode, chosen.regions, chosen.grace) == ("enforce", ("all",), 5400)
    with pytest.raises(BadInput, match="'gracee' is not a setting"):
        Settings.parse({"gracee": "5m"})
    with pytest.raises(BadInput, match="retention"):
        Settings.parse({"retention": "1m"})
