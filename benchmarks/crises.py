"""Replay a stored state in stream time, and report a crisis's delay and the false alarms.

The quiet watches are the most frequent organisations of which no story has `--max-story-size`
articles that name them. `--history` names another state, whose counts are moved before the stream.
"""

import argparse
from bisect import bisect_left
from collections import Counter
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from sqlalchemy import select

from newsprism.app.wiring import Wiring
from newsprism.core.crises import (
    WINDOW_SECONDS,
    Episode,
    Match,
    count_windows,
    detect_surge,
    is_new_episode,
    list_window_edges,
)
from newsprism.core.events import timestamp_to_datetime
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings
from newsprism.storage.alerts.crises import read_matches
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.stories import list_top_stories
from newsprism.storage.schema import articles
from newsprism.usecases.entities import list_entities
from newsprism.usecases.selection import Selection

QUIET_WATCH_COUNT = 20
DAY = 86_400


def replay_watch(matches, stream_times, start):
    """Yield the time and surge of each alert, with a check at each match from `start`."""
    episode = None
    for until in sorted({match.time + 1 for match in matches if match.time >= start}):
        offsets = [bisect_left(stream_times, edge) for edge in list_window_edges(until)]
        totals = [end - begin for begin, end in pairwise(offsets)]
        if surge := detect_surge(count_windows(matches, totals, until)):
            if is_new := is_new_episode(episode, surge, until):
                yield until, surge
            episode = Episode(surge.kind if is_new else episode.kind, until)


def create_filter(query):
    return Filter(queries=(query,), copies=False)


def read_stream(reader, queries):
    """Return the sorted times of all originals, and the matches of each query."""
    times = sorted(
        reader.connection.scalars(select(articles.c.time).where(articles.c.duplicate_of.is_(None)))
    )
    return times, {q: [*read_matches(reader, create_filter(q)).values()] for q in queries}


def select_quiet_queries(reader, max_story_size):
    queries = []
    for entity in list_entities(reader, Selection(), types=["organization"], limit=400).items:
        query = f'"{entity.name}"'
        condition = reader.build_condition(create_filter(query))
        sizes = Counter(reader.connection.scalars(select(articles.c.story).where(condition)))
        if sizes and max(sizes.values()) < max_story_size and query not in queries:
            queries.append(query)
        if len(queries) == QUIET_WATCH_COUNT:
            break
    return queries


def print_alerts(reader, alerts, onset):
    rows = []
    for query, time, surge in alerts:
        since, until = timestamp_to_datetime(time - WINDOW_SECONDS), timestamp_to_datetime(time)
        tones = ("negative",) if surge.kind == "negative" else ()
        filter = replace(create_filter(query), since=since, until=until, tones=tones)
        (story,) = list_top_stories(reader, filter, limit=1)
        delay = onset and (time - onset.timestamp()) / 3600
        rows.append((query, f"{until:%m-%d %H:%M}", delay, *surge[:4], story.name))
    headers = "watch", "time", "delay (h)", "kind", "articles", "negative", "expected", "story"
    print_table(headers, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--state", type=Path, required=True)
    parser.add_argument("--history", type=Path)
    parser.add_argument("--query", required=True, help="the watch with the crisis")
    parser.add_argument("--onset", type=datetime.fromisoformat, help="time of its first report")
    parser.add_argument("--max-story-size", type=int, default=10)
    parser.add_argument(
        "--assume-daily", type=int, help="matches of --query in --history's last day"
    )
    options = parser.parse_args()
    with Wiring(Settings(state=options.state)) as wiring, wiring.open_reader() as reader:
        quiet = select_quiet_queries(reader, options.max_story_size)
        times, matches = read_stream(reader, [options.query, *quiet])
        start, day_count = times[0], (times[-1] - times[0]) / DAY
        if options.history:
            with Wiring(Settings(state=options.history)) as other, other.open_reader() as history:
                past_times, past_matches = read_stream(history, matches)
            shift = (past_times[-1] // DAY - start // DAY + 1) * DAY
            times = [time - shift for time in past_times] + times
            if count := options.assume_daily:
                match_times = (past_times[-1] - index * DAY // count for index in range(count))
                past_matches[options.query] = [Match(t, "", "neutral") for t in match_times]
            for query, past in past_matches.items():
                matches[query] += [match._replace(time=match.time - shift) for match in past]
        alerts = [
            (query, *alert)
            for query in matches
            for alert in replay_watch(matches[query], times, start)
        ]
        print_alerts(reader, [a for a in alerts if a[0] == options.query], options.onset)
        false_alarms = [alert for alert in alerts if alert[0] != options.query]
        print(
            f"\n{len(false_alarms)} alerts for {len(quiet)} quiet watches in {day_count:.1f} days"
        )
        print(", ".join(f"{query} ({len(matches[query])})" for query in quiet))
        print_alerts(reader, false_alarms, None)


if __name__ == "__main__":
    main()
