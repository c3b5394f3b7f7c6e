"""The operator's dashboard: flow, lag, latency and errors."""

from deploy.grafana.panels import (
    build_bar_chart,
    build_dashboard,
    build_line_chart,
    build_stat,
    build_table,
)
from deploy.grafana.promql import (
    compute_new_share,
    count_events,
    estimate_quantile,
    join_stage_label,
    sum_rate,
)

STAGE = "{{stage}}"
END_TO_END = 'latency_seconds_bucket{stage="tracker"}'

SUMMARY = [
    build_stat(
        "Stages ready",
        "Of six. A stage counts when one of its replicas is ready.",
        "count(max by (stage) (newsprism_stage_ready{stage!='notifier'}) == 1) or vector(0)",
        thresholds={"red": None, "green": 6},
    ),
    build_stat(
        "Labelled a second",
        "Articles leaving the tracker.",
        sum_rate('articles_out_total{stage="tracker"}'),
        decimals=1,
    ),
    build_stat(
        "Waiting",
        "Records in Kafka that a running stage has yet to take.",
        "sum(newsprism_consumer_lag)",
        thresholds={"green": None, "orange": 1000},
    ),
    build_stat(
        "Latency, p99",
        "From ingest to labelled.",
        estimate_quantile(0.99, END_TO_END) + " >= 0",
        "s",
        thresholds={"green": None, "orange": 5, "red": 60},
    ).no_value("idle"),
    build_stat(
        "Dead letters",
        "Set aside in the time shown. `newsprism dead-letters list` gives the reasons.",
        count_events("dead_letters_total"),
        thresholds={"green": None, "orange": 1},
    ),
    build_stat(
        "Judged new",
        "Articles of the last hour that fit no known topic.",
        compute_new_share("1h"),
        "percentunit",
        decimals=0,
    ).no_value("idle"),
]

HEALTH = [
    build_table(
        "Alerts",
        "Firing now. Prometheus's Alerts page says what to do about each.",
        'ALERTS{alertstate="firing"}',
        {"severity": "Severity", "alertname": "Alert", "stage": "Stage"},
        empty_text="-",
    ),
    build_table(
        "Replicas",
        "A standby tracker counts as ready.",
        "sum by (stage) (newsprism_stage_ready)",
        {"stage": "Stage", "Value": "Ready"},
        empty_text="No stage is running",
    ),
]

FLOW = [
    build_line_chart(
        "Articles a second",
        "Taken by each stage. The gate splits them between classifier and translator.",
        {STAGE: sum_rate("articles_in_total", "stage")},
    ),
    build_line_chart(
        "Lag",
        "Records that wait. The first stage whose lag grows is the one to scale.",
        {STAGE: "sum by (stage) (newsprism_consumer_lag)"},
    ),
    build_line_chart(
        "Busy",
        "The time that a stage's busiest replica spends on batches. Near 100%, add one.",
        {STAGE: "max by (stage) (rate(newsprism_batch_seconds_sum[$__rate_interval]))"},
        "percentunit",
    ).axis_soft_max(1),
]

LATENCY = [
    build_line_chart(
        "From ingest to labelled",
        "Waiting in Kafka included.",
        {f"p{percent}": estimate_quantile(percent / 100, END_TO_END) for percent in (50, 95, 99)},
        "s",
    ),
    build_line_chart(
        "Batch time, p95",
        "To process a batch and have its outputs acknowledged.",
        {STAGE: estimate_quantile(0.95, "batch_seconds_bucket", "le, stage")},
        "s",
    ),
]

ERRORS = [
    build_bar_chart(
        "Dead letters",
        "Records that a stage could not take. They can be replayed.",
        {STAGE: count_events("dead_letters_total", "stage", "$__interval")},
    ),
    build_bar_chart(
        "Retries",
        "Transient errors of Kafka, PostgreSQL, Qdrant or the disk. They lose no article.",
        {STAGE: count_events("retries_total", "stage", "$__interval")},
    ),
    build_bar_chart(
        "Translations",
        "Headlines of new topics, by outcome. A failed one goes on untranslated.",
        {"{{status}}": count_events("translations_total", "status", "$__interval")},
    ),
]

STATE = [
    build_line_chart(
        "Feeds",
        "The feeds that the console follows, by status.",
        {"{{status}}": "max by (status) (newsprism_feeds)"},
    ),
    build_line_chart(
        "Failed deliveries",
        "Failures in a row at each destination of alerts and briefings.",
        {"{{destination}}": "max by (destination) (newsprism_delivery_failures)"},
    ),
    build_line_chart(
        "Vector index lag",
        "Stored articles and edits that Qdrant does not have yet.",
        {"articles": "max(newsprism_vector_index_lag)"},
    ),
    build_line_chart(
        "Largest topics",
        "The share of the latest 2,000 articles in the largest known and the largest new topic.",
        {"{{name}}": "max by (name) (newsprism_largest_topic_share)"},
        "percentunit",
    ),
]

RESOURCES = [
    build_line_chart(
        "Memory",
        "Resident, of each stage's largest replica.",
        {STAGE: f"max by (stage) ({join_stage_label('process_resident_memory_bytes')})"},
        "bytes",
    ),
    build_line_chart(
        "Cores",
        "Used by all of a stage's replicas.",
        {
            STAGE: "sum by (stage) "
            f"({join_stage_label('rate(process_cpu_seconds_total[$__rate_interval])')})"
        },
    ),
]

MODELS = [
    build_table(
        "Model",
        "The version on the last article that each stage passed on.",
        "count by (stage, version) (newsprism_model_info)",
        {"stage": "Stage", "version": "Version", "Value": "Replicas"},
        empty_text="No article yet",
    ),
    build_table(
        "Encoder",
        "What the embedders have loaded, and where it runs.",
        "count by (encoder, provider) (newsprism_encoder_info)",
        {"encoder": "Encoder", "provider": "Runs on", "Value": "Replicas"},
        empty_text="Not loaded",
    ),
]

OPERATOR = build_dashboard(
    "operator",
    since="3h",
    sections={
        "Now": [SUMMARY, HEALTH],
        "Flow": [FLOW],
        "Latency": [LATENCY],
        "Errors": [ERRORS],
        "Feeds, deliveries and topics": [STATE],
        "What runs": [RESOURCES, MODELS],
    },
)
