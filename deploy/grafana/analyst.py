"""The analyst's dashboard: what is breaking, what is new, sections, topics and watches."""

from deploy.grafana import sql
from deploy.grafana.panels import (
    build_bar_chart,
    build_dashboard,
    build_line_chart,
    build_ranking,
    build_sql_table,
    build_stat,
)
from deploy.grafana.promql import compute_new_share, count_events

SUMMARY = [
    build_stat(
        "Articles",
        "Labelled in the time shown.",
        count_events('articles_out_total{stage="tracker"}'),
    ),
    build_stat(
        "Languages",
        "Of those articles.",
        "count(" + count_events('language_articles_total{language!="und"}', "language") + " > 0)",
    ).no_value("0"),
    build_stat(
        "Stories", "Begun in the time shown.", count_events('story_events_total{type="created"}')
    ),
    build_stat(
        "Emerged",
        "Stories that reached enough independent sources: three, by default.",
        count_events('story_events_total{type="emerging"}'),
        thresholds={"text": None, "orange": 1},
    ),
    build_stat(
        "New topics", "Found in the time shown.", count_events('topic_events_total{type="created"}')
    ),
    build_stat(
        "Judged new",
        "Articles that fit no known topic.",
        compute_new_share("$__range"),
        "percentunit",
        decimals=0,
    ),
]

BREAKING = [
    build_sql_table(
        "Emerging stories",
        "The latest 20 that are still open. Sources are independent, so copies count once.",
        sql.EMERGING_STORIES,
        empty_text="No story is emerging",
    ),
]

SECTIONS_AND_WATCHES = [
    build_sql_table(
        "Sections",
        "Articles published in the time shown, by IPTC section.",
        sql.SECTIONS,
        empty_text="Nothing was published in the time shown",
    ),
    build_sql_table("Watches", "Those that alerted last come first.", sql.WATCHES, empty_text="-"),
]

NAMES = [
    build_sql_table(
        "People and organisations",
        "The most named in the time shown, with their negative and positive articles.",
        sql.ENTITIES,
        empty_text="No one was named in the time shown",
    ),
    build_sql_table(
        "Named together",
        "The pairs that share the most articles in the time shown.",
        sql.CO_MENTIONS,
        empty_text="No pair yet",
    ),
]

NEW = [
    build_sql_table(
        "Largest new topics",
        "Found among the articles that fit no known topic.",
        sql.NEW_TOPICS,
        empty_text="No new topic yet",
    ),
    build_sql_table(
        "Bursts",
        "The latest topics to rise far above their usual volume, with the articles of that hour.",
        sql.BURSTS,
        empty_text="No burst yet",
    ),
    build_line_chart(
        "Share judged new",
        "Over the hour before. When it rises, the news has moved away from the known topics.",
        {"new": compute_new_share("1h")},
        "percentunit",
    ),
]

TOPICS = [
    build_bar_chart(
        "Topics over time",
        "Articles by their best known topic. Discovered topics are together as (new).",
        {"{{topic}}": count_events("topic_articles_total", "topic", "$__interval")},
    ),
    build_ranking(
        "Top topics", "In the time shown.", count_events("topic_articles_total", "topic"), "topic"
    ),
]

LANGUAGES = [
    build_bar_chart(
        "Languages over time",
        "Articles by language; und is undetermined.",
        {"{{language}}": count_events("language_articles_total", "language", "$__interval")},
    ),
    build_ranking(
        "Top languages",
        "In the time shown.",
        count_events("language_articles_total", "language"),
        "language",
    ),
]

CHANGES = [
    build_bar_chart(
        "Stories",
        "Begun, merged, closed and emerged.",
        {
            "{{type}}": count_events(
                'story_events_total{type=~"created|merged|closed|emerging"}', "type", "$__interval"
            )
        },
    ),
    build_bar_chart(
        "New topics",
        "What happened to discovered topics, automatically or by a person's decision.",
        {"{{type}}": count_events("topic_events_total", "type", "$__interval")},
    ),
]

ANALYST = build_dashboard(
    "analyst",
    since="24h",
    sections={
        "Now": [SUMMARY, BREAKING],
        "Sections and watches": [SECTIONS_AND_WATCHES],
        "Names and tone": [NAMES],
        "What is new": [NEW],
        "Topics and languages": [TOPICS, LANGUAGES],
        "Changes": [CHANGES],
    },
)
