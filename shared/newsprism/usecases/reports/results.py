"""The content of a client report."""

from datetime import datetime

from msgspec import Struct

from newsprism.storage.queries.entities import EntityCount
from newsprism.storage.queries.outlets import Reach
from newsprism.storage.queries.tones import ToneCounts
from newsprism.usecases.reported_articles import ReportedArticle
from newsprism.usecases.reports.periods import ReportStep, Unit


class Measures(Struct):
    """The coverage of one subject in one period."""

    articles: int
    share: float  # fraction of the sum of all subjects' articles
    tone: ToneCounts  # An article that tags none of the subject's names has no tone.


class ReportStory(Struct):
    """A story. Its counts are those of the subject's articles in the period or the peak."""

    id: str
    articles: int
    tone: ToneCounts
    article: ReportedArticle  # the most representative one


class ReportPeak(Struct):
    step: int  # an index in `Report.steps`
    stories: list[ReportStory]


class ClientDetails(Struct):
    peaks: list[ReportPeak]  # in time order
    reach: Reach  # by outlet, country and tier
    co_mentions: list[EntityCount]


class Coverage(Struct):
    name: str
    current: Measures
    previous: Measures | None  # None unless both periods were monitored.
    volume: list[int]  # articles per step
    tones: list[ToneCounts]  # per step
    stories: list[ReportStory]
    details: ClientDetails | None  # None for a rival.
    complete: bool  # False if a search by meaning may have missed articles.


class Report(Struct):
    client: str
    logo: bytes | None  # a PNG image
    commentary: str
    since: datetime
    until: datetime
    previous_since: datetime | None  # None unless both periods were monitored.
    timezone: str
    filters: list[str]  # descriptions of the filters that restrict every subject
    unit: Unit
    steps: list[ReportStep]
    subjects: list[Coverage]  # The clients are first.
