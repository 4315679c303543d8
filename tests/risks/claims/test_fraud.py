import msgspec
import pytest

from foreshock import archive
from foreshock.demo.claims import BAD_BOOK, BAD_DAYS, simulate_claims
from foreshock.errors import DeskError
from foreshock.feeds.events import Claim, Command
from foreshock.times import DAY, end_of_day
from tests.desks import start

SHADY = {"witness": False, "channel": "web", "policy_age_days": 20}
PLAIN = {"witness": True, "channel": "broker", "policy_age_days": 900}
RIVER = 'classifier = "linear_model.LogisticRegression"\nwindow = 100'


def desk(settings=""):
    return start(f"[monitors.claim_fraud]\n{settings}", only=["claims_feed", "claim_fraud"])


def taught(settings="", count=150):
    """Every fifth claim is fraud, and its verdict comes a day later, without attributes."""
    claims = [
        Claim(f"c-{n}", "motor", end_of_day(1), 100.0, PLAIN if n % 5 else SHADY)
        for n in range(count)
    ]
    verdicts = [
        Claim(one.id, "motor", end_of_day(2), 100.0, fraud=one.attributes is SHADY)
        for one in claims
    ]
    return desk(settings).feed(claims=claims + verdicts)


def notices(run):
    return [notice for outcome in run.outcomes for notice in outcome.notices]


def said(run):
    return " ".join(map(str, run.engine.monitors["claim_fraud"].diagnose(run.engine.view)))


def members(run):
    classifier = run.engine.monitors["claim_fraud"].snapshot()["triage"]["classifier"]
    return classifier["profile"]["members"].tolist()


def test_nothing_is_flagged_before_there_are_verdicts():
    run = taught()
    assert notices(run) == []
    assert run.history("claim_fraud", "motor", "flagged")[0][1:] == (None, "warming")


@pytest.mark.parametrize("settings", ["", RIVER])
def test_a_suspicious_claim_goes_to_review_with_reasons_and_pages_no_one(settings):
    shady = Claim("shady", "motor", end_of_day(3), 1200.0, SHADY | {"colour": "never seen"})
    others = [
        Claim("plain", "motor", shady.time, 1.0, PLAIN),
        Claim("bare", "motor", shady.time, 1.0),
    ]
    run = taught(settings).feed(claims=[shady, shady, *others])
    (notice,) = notices(run)
    assert (notice.topic, notice.key) == ("review", "shady")
    assert {"witness is no", "channel is web"} <= set(notice.body["reasons"])
    assert notice.body["probability"] > 0.4
    assert run.alerts == []


def test_revised_attributes_are_scored_again_and_counted_once():
    run = taught()
    for day, attributes in (3, PLAIN), (4, SHADY), (5, {}):
        run.feed(claims=[Claim("late", "motor", end_of_day(day), 10.0 * day, attributes)])
    assert [notice.body["amount"] for notice in notices(run)] == [40]
    assert run.values("claim_fraud", "motor", "flagged_share")[-3:] == [0, 1, 1]


def test_a_verdict_counts_once_and_an_appeal_replaces_it():
    run = taught()
    assert members(run) == [120, 30]
    run.feed(claims=[Claim("c-0", "motor", end_of_day(3), 90.0, fraud=True)])
    assert members(run) == [120, 30]
    run.feed(claims=[Claim("c-0", "motor", end_of_day(4), 90.0, fraud=False)])
    assert members(run) == [121, 29]


def test_only_the_latest_claims_wait_for_bare_verdicts():
    assert sum(members(taught("open_claims = 40"))) == 40


def test_ignored_attributes_are_neither_shown_nor_kept():
    run = taught('ignore = ["Channel"]').feed(
        claims=[Claim("x", "motor", end_of_day(3), 1.0, SHADY)]
    )
    assert set(notices(run)[0].body["shares"]) == {"witness", "policy_age_days"}
    assert b"broker" not in archive.pack(run.engine.snapshot(), kind="test", version=1)


@pytest.mark.parametrize("settings", ["", RIVER])
def test_a_restored_desk_flags_the_same(settings):
    first, second = taught(settings, count=260), desk(settings)
    stored = archive.pack(first.engine.snapshot(), kind="test", version=1)
    second.engine.restore(archive.unpack(stored, kind="test", version=1, source="memory"))
    claims = [Claim("x", "motor", end_of_day(3), 1.0, SHADY)]
    assert notices(first.feed(claims=claims)) == notices(second.feed(claims=claims)) != []


def test_an_installed_entry_point_supplies_the_classifier(tmp_path, monkeypatch):
    (tmp_path / "ours-1.dist-info").mkdir()
    (tmp_path / "ours-1.dist-info/METADATA").write_text("Name: ours\nVersion: 1")
    points = "[foreshock.classifiers]\nours = river.dummy:NoChangeClassifier"
    (tmp_path / "ours-1.dist-info/entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    run = taught('classifier = "ours"', count=100)
    run.feed(claims=[Claim("a", "motor", end_of_day(3), 1.0, PLAIN, fraud=True)])
    run.feed(claims=[Claim("b", "motor", end_of_day(4), 1.0, PLAIN)])
    assert [notice.body["probability"] for notice in notices(run)] == [1]


@pytest.mark.parametrize("settings", ["", RIVER])
def test_claims_without_amounts_are_scored(settings):
    run = taught(settings).feed(claims=[Claim("x", "motor", end_of_day(3), attributes=SHADY)])
    (notice,) = notices(run)
    assert notice.body["amount"] is None
    assert notice.body["summary"].startswith("motor claim: ")


def test_a_book_without_attributes_is_unknown_and_says_so():
    run = taught().feed(claims=[Claim("x", "home", end_of_day(3), 1.0, {"new": 1})])
    assert run.values("claim_fraud", "home", "flagged") == [None]
    assert run.values("claim_fraud", "home", "probability") == [None]
    assert "are not scored (1 so far, such as 'x')" in said(run)


def test_it_says_that_verdicts_are_lacking_or_teach_nothing():
    run = desk().feed(claims=[Claim("x", "motor", end_of_day(1), 1.0, SHADY, fraud=True)])
    assert "there are 1 of fraud and 0 of none" in said(run)
    assert "teach nothing (110 so far" in said(taught("open_claims = 40"))
    assert "verdicts" not in said(taught())


def test_a_setting_that_names_no_attribute_is_unmatched_even_after_a_restart():
    settings = 'ignore = ["Channel", "chanel"]\ncategorical = ["branch"]'
    restarted = desk(settings)
    restarted.engine.restore(taught(settings).engine.snapshot())
    found = restarted.engine.monitors["claim_fraud"].diagnose(restarted.engine.view)
    assert [(one.subject, one.cause.split()[-1]) for one in found if one.kind == "unmatched"] == [
        ("monitors.claim_fraud.ignore", "chanel"),
        ("monitors.claim_fraud.categorical", "branch"),
    ]


@pytest.mark.parametrize("settings", ["", RIVER])
def test_attributes_past_the_limit_are_named(settings):
    many = {f"a{number:03}": 1 for number in range(255)}
    run = taught(settings).feed(claims=[Claim("x", "motor", end_of_day(3), 1.0, many, fraud=True)])
    assert "no room for the attribute a253 and a254" in said(run)


def test_one_absurd_attribute_does_not_break_a_river_classifier():
    absurd = Claim("x", "motor", end_of_day(3), 1.0, {"policy_age_days": 1e308}, fraud=False)
    loud = Claim("y", "motor", end_of_day(4), 1.0, SHADY | {"channel": "WEB"})
    (notice,) = notices(taught(RIVER).feed(claims=[absurd, loud]))
    assert set(notice.body["shares"]) == set(SHADY)


def test_another_classifier_starts_afresh():
    changed = desk(RIVER)
    changed.engine.restore(taught().engine.snapshot())
    assert notices(changed.feed(claims=[Claim("x", "motor", end_of_day(3), 1.0, SHADY)])) == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('classifier = "stats.Mean"', "neither a river classifier"),
        (RIVER + "\nparameters = {speed = 1}", "parameters do not suit"),
        ('classifier = "naive_bayes.MultinomialNB"', "fails on a trial"),
        ('model = "absent.model"', "absent.model"),
    ],
)
def test_a_mistaken_setting_stops_start_up(settings, message):
    with pytest.raises(DeskError, match=message):
        desk(settings)


def test_only_the_simulated_ring_pages_and_its_alert_holds_no_attribute():
    days = range(BAD_DAYS.start - 300, BAD_DAYS.start + 20)
    claims = [one for one in simulate_claims().records["claims"] if one.time // DAY in days]
    (alert,) = desk().feed(claims=claims).alerts
    assert (alert.rule, alert.key) == ("FraudSurge", BAD_BOOK)
    assert 0 <= alert.time // DAY - BAD_DAYS.start < 10
    names = {name for claim in claims for name in claim.attributes}
    assert not any(name.encode() in msgspec.json.encode(alert) for name in names)


def test_a_lower_cut_off_is_not_mistaken_for_a_surge():
    def daily(days):
        mixed = [SHADY, *[PLAIN] * 4]
        return [
            Claim(f"{d}-{n}", "motor", end_of_day(d), 1.0, mixed[n]) for d in days for n in range(5)
        ]

    first, second = taught().feed(claims=daily(range(3, 60))), desk("review_odds = 1e-9")
    second.engine.restore(first.engine.snapshot())
    assert second.feed(claims=daily(range(60, 75))).alerts == []
    assert second.values("claim_fraud", "motor", "flagged_share")[-1] == 1


@pytest.mark.parametrize(
    ("monitor", "settings"), [("claim_fraud", {"review_odds": 5}), ("model_health", {})]
)
def test_every_verdict_still_counts_in_model_health_after_a_swap(monitor, settings):
    claims = simulate_claims().records["claims"]
    began = claims[0].time
    claims = [one for one in claims if one.time < began + 120 * DAY]
    swap = [
        Command(monitor, "shadow", began + 80 * DAY, {"settings": settings}),
        Command(monitor, "activate", began + 100 * DAY),
    ]
    steady, swapped = (
        start(only=["claims_feed", "claim_fraud", "model_health"])
        .feed(claims=claims, commands=commands)
        .values("model_health", "claim_fraud", "outcomes")[-1]
        for commands in ([], swap)
    )
    assert swapped == steady > 100


@pytest.mark.parametrize("first_verdict", [None, True])
def test_attributes_that_come_only_with_the_verdict_are_learnt_and_can_be_appealed(first_verdict):
    run = taught().feed(claims=[Claim("x", "motor", end_of_day(3), 1.0, fraud=first_verdict)])
    run.feed(claims=[Claim("x", "motor", end_of_day(4), 1.0, SHADY, fraud=True)])
    assert members(run) == [120, 31]
    run.feed(claims=[Claim("x", "motor", end_of_day(5), 1.0, fraud=False)])
    assert members(run) == [121, 30]


@pytest.mark.parametrize("settings", ["", RIVER])
def test_a_claim_whose_attributes_are_all_blank_is_not_scored(settings):
    run = taught(settings).feed(claims=[Claim("x", "home", end_of_day(3), 1.0, {"channel": ""})])
    assert run.values("claim_fraud", "home", "probability") == [None]
