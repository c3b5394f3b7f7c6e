"""The SQL of the panels that read PostgreSQL. It may use the tables that init.sql grants."""

EMERGING_STORIES = """
SELECT name AS "Story", source_count AS "Sources", size AS "Articles",
       to_timestamp(emerged) AS "Emerged"
FROM stories
WHERE status = 'live' AND emerged IS NOT NULL
ORDER BY emerged DESC, source_count DESC LIMIT 20
"""

NEW_TOPICS = """
SELECT name AS "Topic", size AS "Articles"
FROM topics
WHERE status = 'live' AND promoted_to IS NULL AND NOT muted AND size > 1
ORDER BY size DESC, id LIMIT 20
"""

BURSTS = """
SELECT payload::json ->> 'name' AS "Topic", (payload::json ->> 'size')::int AS "Articles",
       to_timestamp(time) AS "Time"
FROM events
WHERE type = 'burst'
ORDER BY sequence DESC LIMIT 20
"""

SECTIONS = """
SELECT upper(left(section, 1)) || substr(section, 2) AS "Section", count(*) AS "Articles"
FROM articles
WHERE $__unixEpochFilter(time) AND section IS NOT NULL
GROUP BY section ORDER BY count(*) DESC, section
"""

ENTITIES = """
SELECT name AS "Name", count(*) AS "Articles",
       count(*) FILTER (WHERE tone = 'negative') AS "Negative",
       count(*) FILTER (WHERE tone = 'positive') AS "Positive"
FROM articles JOIN article_entities USING (number, time) JOIN entities ON id = entity
WHERE $__unixEpochFilter(time) AND tone IS NOT NULL
GROUP BY id ORDER BY count(*) DESC, id LIMIT 20
"""

CO_MENTIONS = """
SELECT one.name AS "Name", other.name AS "Named with", pairs.articles AS "Articles"
FROM (
    SELECT a.entity AS one_id, b.entity AS other_id, count(*) AS articles
    FROM articles
    JOIN article_entities a USING (number) JOIN article_entities b USING (number)
    WHERE $__unixEpochFilter(articles.time)
      AND a.entity < b.entity AND a.tone IS NOT NULL AND b.tone IS NOT NULL
    GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20
) pairs
JOIN entities one ON one.id = one_id JOIN entities other ON other.id = other_id
ORDER BY 3 DESC, 1, 2
"""

WATCHES = """
SELECT coalesce(watches.name, query, topics.name, 'Emerging stories') AS "Watch",
       matches AS "Matches", to_timestamp(alerted_at) AS "Last alert", problem AS "Problem"
FROM watches LEFT JOIN topics ON topics.id = watches.topic
ORDER BY alerted_at DESC NULLS LAST, matches DESC LIMIT 100
"""
