"""A fraud score for every claim, and a watch on each book's share of suspicious ones."""

import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np

from foreshock.archive import Tree, fingerprint
from foreshock.arrays import Floats, Ints
from foreshock.feeds.claims import Tally
from foreshock.feeds.events import Claim
from foreshock.monitors import (
    Diagnostic,
    Driver,
    Explanation,
    Input,
    Monitor,
    Notice,
    Output,
    Reading,
    Rule,
    Runbook,
    Section,
    View,
)
from foreshock.monitors.forecasts import Forecast
from foreshock.risks.claims.attributes import (
    AttributeFilter,
    Attributes,
    feature_name,
    format_value,
)
from foreshock.risks.claims.books import DailySums, about_books
from foreshock.risks.claims.feed import book_status, due_rows, last_heard
from foreshock.sections import DeskPath
from foreshock.times import DAY

if TYPE_CHECKING:
    from foreshock.risks.claims.triage import Case, Triage

_RECENT_DAYS, _USUAL_DAYS = 14, 364
_USUAL_CLAIMS_NEEDED = 50
_DRIFT = 0.03
"""Wander in the arcsine root of a flagged share that is no news, however large the book."""
_SHRINKAGE_CLAIMS = 10
_LEFT_OUT = {
    "bare": (
        "claims with no attribute that the classifier knows are not scored",
        "Send `attributes` under the names that claims with verdicts have",
    ),
    "unlearnt": (
        "verdicts on claims whose attributes were never sent or are no longer kept teach nothing",
        "Restate the attributes with the verdict, or raise `open_claims`",
    ),
}


class ClaimFraud(Monitor["ClaimFraud.Settings"]):
    """Scores each claim with the Naive Associative Classifier, and learns from later verdicts.

    A claim whose odds of fraud are `review_odds` times the usual goes to the review topic with its
    reasons. Nothing is scored until there are ten verdicts of each kind, or a trained `model`.
    """

    class Settings(Section, frozen=True, kw_only=True):
        model: DeskPath | None = None
        """A file from `foreshock train nac` to start from."""
        review_odds: Annotated[float, msgspec.Meta(gt=0)] = 3.0
        """1 is best for balanced accuracy; more gives a shorter queue."""
        window: Annotated[int, msgspec.Meta(ge=100, le=1_000_000)] = 10_000
        """How many verdicts the classifier remembers."""
        open_claims: Annotated[int, msgspec.Meta(ge=1)] = 20_000
        """How many claims' attributes are kept, for verdicts that come without them."""
        categorical: tuple[str, ...] = ()
        """Attributes whose numbers are mere names, such as a branch code."""
        ignore: tuple[str, ...] = ()
        """Attributes that are never used, kept or shown."""
        classifier: str | None = None
        """A river classifier to use instead, such as "linear_model.LogisticRegression"."""
        parameters: dict[str, Any] = msgspec.field(default_factory=dict)
        """The arguments of that classifier."""

    name = "claim_fraud"
    scope = "book"
    inputs = (Input("claims"),)
    reads = ("claims_feed",)
    daily = True
    outputs = (
        Output("probability", "Mean chance of fraud in the last 14 days' claims", "probability"),
        Output("flagged", "How many of those claims were flagged", "count"),
        Output("flagged_share", "Their share of the claims", "fraction"),
        Output("usual_share", "That share in the year before", "fraction"),
        Output("surge", "Standard deviations by which the share is above usual"),
        Output("odds_ratio", "The recent odds of fraud over those of the year before"),
    )
    rules = (
        Rule(
            name="FraudSurge",
            metric="surge",
            above=4.5,
            clear=1,
            severity="critical",
            summary="Far more suspicious claims than usual",
            runbook=Runbook(
                what_happened="A book's share of flagged claims has risen far above its usual.",
                why_it_matters="Organised fraud comes in waves, and paid money rarely returns.",
                how_to_investigate="Read the book's claims on the review topic or the desk page "
                "for a shared reason. Check that no attribute has changed its coding.",
                what_to_do="Hold payment of the book's flagged claims and call its claims manager.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.classifier and settings.model:
            raise ValueError("give `model` or `classifier`, not both")
        self.books = DailySums(measures=3, days=_RECENT_DAYS + _USUAL_DAYS, surges=1)
        self.forecast: Forecast = Forecast()
        self._filter = AttributeFilter(settings.ignore, settings.categorical)
        self._tally = Tally()
        self._stored = Path(settings.model).read_bytes() if settings.model else b""
        self.model_version = settings.classifier or "online"
        if settings.model:
            self.model_version = fingerprint(self._stored)
        if settings.model or settings.classifier:
            _ = self._triage  # A mistake in either must stop start-up, not the first claim.

    @cached_property
    def _triage(self) -> Triage:
        """Made on first use, so that a desk without claims does not import river."""
        from foreshock.models.nac.model import unpack_model
        from foreshock.models.nac.online import OnlineNAC
        from foreshock.risks.claims.river_classifier import RiverClassifier, find_classifier
        from foreshock.risks.claims.triage import Triage

        settings = self.settings
        classifier: OnlineNAC | RiverClassifier
        if settings.classifier:
            blank = find_classifier(settings.classifier, settings.parameters)
            classifier = RiverClassifier(blank, settings.window, self._filter.categorical)
        else:
            classifier = OnlineNAC(settings.window, self._filter.categorical)
            if settings.model:
                model, features = unpack_model(self._stored, settings.model)
                self._filter.trained = tuple(map(feature_name, features))
                classifier.start_from(model, self._filter.trained)
        return Triage(classifier, settings.review_odds, settings.open_claims)

    def step(self, view: View) -> Reading | None:
        if not view.claims and not len(self.books):
            return None
        triage = self._triage
        books, entries, notices, settled = [], [], [], []

        def count(book: str, day: int, case: Case | None, sign: int) -> None:
            books.append(book)
            if case is None or not case.counted:
                entries.append((day, 0.0, 0.0, 0.0))
            else:
                entries.append((day, sign, sign * case.flagged, sign * case.probability))

        for change in view.claims:
            claim, previous = change.claim, change.previous
            attributes = claim.attributes and self._filter.usable(claim.attributes)
            case = old = triage.cases.get(claim.id) if previous else None
            if not previous or (old and triage.is_revised(old, attributes, claim.fraud)):
                case = triage.score(claim.id, attributes)
                if not case.counted and not math.isnan(triage.usual):
                    self._tally.add("bare", claim.id)
                if case.flagged and claim.fraud is None:
                    notices.append(self._notice(claim, case, attributes))
            if not previous or case is not old or claim.book != previous.book:
                day = min(change.first_time // DAY, view.day)
                if previous:
                    count(previous.book, day, old, -1)
                count(claim.book, day, case, 1)
            if claim.fraud is not None:
                if case and case.verdict is None and not math.isnan(case.probability):
                    settled.append((case.probability, claim.fraud))
                was = previous.fraud if previous else None
                if not triage.learn(case, attributes, claim.fraud, was):
                    self._tally.add("unlearnt", claim.id)

        if settled:
            self.forecast.settle(*np.array(settled).T)
        numbers = np.array(entries).reshape(-1, 4)
        rows = self.books.post(view.day, books, numbers[:, 0].astype(np.int64), numbers[:, 1:])
        rows = due_rows(view, self.books, rows)
        keys, values = self.books.keys[rows], self._compare(rows)
        self.books.hold(view, rows, values[:, 4:5])
        return Reading(keys, values, book_status(view, keys), notices=notices)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        """Figures for the book only: alerts reach logs and phones, where attributes must not."""
        rows = np.array([self.books.row_of[key]])
        chance, flagged, share, usual_share, surge, _ = self._compare(rows)[0].tolist()
        if math.isnan(surge):
            note = "Warming: it needs ten verdicts of each kind, then two weeks and 50 claims."
            return Explanation(input_times=last_heard(view, key), notes=[note])
        detail = f"{flagged:.0f} in 14 days: {share:.0%} of claims, usually {usual_share:.0%}"
        return Explanation(
            [Driver("flagged claims", surge if metric == "surge" else share - usual_share, detail)],
            last_heard(view, key),
            notes=[f"Recent claims have a mean chance of fraud of {chance:.1%}."],
        )

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        if not len(self.books):
            return
        table, classifier = f"monitors.{self.name}", self._triage.classifier
        yield from self._filter.diagnose(table, classifier.features)
        for what, (cause, fix) in _LEFT_OUT.items():
            if what in self._tally:
                yield Diagnostic("ignored", table, f"{cause} ({self._tally.describe(what)})", fix)
        if math.isnan(self._triage.usual):
            honest, fraudulent = classifier.members.tolist()
            yield Diagnostic(
                "unjudged",
                table,
                f"no claim is scored before ten verdicts of each kind; there are {fraudulent:,} of "
                f"fraud and {honest:,} of none",
                "Send verdicts as `fraud` (in a file, --column fraud=COLUMN), or give a `model`",
            )
        else:
            earlier = self.books["sums"][:, 0, _RECENT_DAYS:].sum(axis=1)
            yield from about_books(
                self.books.keys[earlier < _USUAL_CLAIMS_NEEDED],
                "unjudged",
                f"a fraud surge needs {_USUAL_CLAIMS_NEEDED} scored claims over two weeks old",
                "Wait, or send the book's history",
            )

    def snapshot(self) -> Tree:
        if not len(self.books):
            return {}
        basis = {"basis": self._basis(), "review_odds": self.settings.review_odds}
        found = {"tally": self._tally.snapshot(), "filter": self._filter.snapshot()}
        return super().snapshot() | basis | found | {"triage": self._triage.snapshot()}

    def restore(self, snapshot: Tree) -> None:
        """What is usual starts afresh if flags mean something else now, or it would page."""
        if snapshot:
            same = snapshot["basis"] == self._basis()
            self._triage.restore(snapshot["triage"], same_classifier=same)
            super().restore(snapshot)
            self._tally.restore(snapshot.get("tally"))
            if same and "filter" in snapshot:
                self._filter.restore(snapshot["filter"])
            if not same or snapshot["review_odds"] != self.settings.review_odds:
                self.books["sums"][:], self.books["surges"][:] = 0, np.nan
                for case in self._triage.cases.values():
                    case.counted = False

    def _basis(self) -> str:
        settings = self.settings
        return repr(
            (self.model_version, settings.parameters, settings.categorical, settings.ignore)
        )

    def _notice(self, claim: Claim, case: Case, attributes: Attributes) -> Notice:
        usual, shares = self._triage.usual, self._triage.reasons(attributes)
        as_sent = {feature_name(name): name for name in claim.attributes}
        amount = "" if claim.amount is None else f" of {claim.amount:,.0f}"
        body = {
            "summary": f"{claim.book} claim{amount}: "
            f"{case.probability:.0%} chance of fraud, usually {usual:.0%}",
            "reasons": [f"{as_sent[name]} is {format_value(attributes[name])}" for name in shares],
            "shares": {as_sent[name]: share for name, share in shares.items()},
            "claim": claim.id,
            "book": claim.book,
            "amount": claim.amount,
            "probability": case.probability,
            "usual": usual,
            "model_version": self.model_version,
        }
        return Notice("review", claim.id, body)

    def _compare(self, rows: Ints) -> Floats:
        sums = self.books["sums"][rows]
        claims, flagged, expected = sums[..., :_RECENT_DAYS].sum(axis=2).T
        earlier, flagged_earlier, expected_earlier = sums[..., _RECENT_DAYS:].sum(axis=2).T
        earlier = np.where(earlier >= _USUAL_CLAIMS_NEEDED, earlier, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            share, usual_share = flagged / claims, flagged_earlier / earlier
            usual = expected_earlier / earlier
            shrunk = (expected + _SHRINKAGE_CLAIMS * usual) / (claims + _SHRINKAGE_CLAIMS)
            # The arcsine root gives a share the same variance at every level.
            rise = np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(usual_share))
            surge = rise / np.sqrt(1 / (4 * claims + 2) + 1 / (4 * earlier + 2) + _DRIFT**2)
            odds_ratio = shrunk * (1 - usual) / (usual * (1 - shrunk))
            chance = np.where(claims > 0, expected / claims, np.nan)
        # Where no claim has been scored, that none is flagged is no good news.
        flagged = np.where(sums[:, 0].any(axis=1), flagged, np.nan)
        return np.column_stack([chance, flagged, share, usual_share, surge, odds_ratio])
