# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy, busy system raises nothing
    interval: 1m
    input_series:
      - {series: 'newsprism_stage_ready{stage="embedder"}', values: 1x200}
      - {series: 'newsprism_stage_ready{stage="gate"}', values: 1x200}
      - {series: 'newsprism_stage_ready{stage="classifier"}', values: 1x200}
      - {series: 'newsprism_stage_ready{stage="translator"}', values: 1x200}
      - {series: 'newsprism_stage_ready{stage="notifier"}', values: 1x200}
      - {series: 'newsprism_stage_ready{stage="clusterer"}', values: 1x200}
      - {series: 'newsprism_stage_ready{stage="tracker"}', values: 1x200}
      - {series: 'newsprism_stage_live{stage="embedder"}', values: 1x200}
      - {series: 'newsprism_consumer_lag{stage="embedder"}', values: 40x200}
      - {series: 'newsprism_batch_seconds_count{stage="embedder"}', values: 0+30x200}
      - {series: 'newsprism_articles_in_total{stage="embedder"}', values: 0+600x200}
      - {series: 'newsprism_dead_letters_total{stage="embedder"}', values: 0x200}
      - {series: 'newsprism_retries_total{stage="embedder"}', values: 0x100 3x100}
      - {series: 'newsprism_verdicts_total{status="known"}', values: 0+300x200}
      - {series: 'newsprism_verdicts_total{status="new"}', values: 0+300x200}
      - {series: 'newsprism_translations_total{status="translated"}', values: 0+290x200}
      - {series: 'newsprism_translations_total{status="failed"}', values: 0+10x200}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[200m])', eval_time: 200m, exp_samples: []}

  - name: a stage is down when it vanishes or never gets ready, but not while one replica works
    interval: 1m
    input_series:
      - {series: 'newsprism_stage_ready{stage="embedder"}', values: 0x20}
      - {series: 'newsprism_stage_ready{stage="gate"}', values: 1x5 stale}
      - {series: 'newsprism_stage_ready{stage="classifier"}', values: 1x20}
      - {series: 'newsprism_stage_ready{stage="translator"}', values: 1x20}
      - {series: 'newsprism_stage_ready{stage="notifier"}', values: 1x20}
      - {series: 'newsprism_stage_ready{stage="clusterer"}', values: 1x20}
      - {series: 'newsprism_stage_ready{stage="tracker", instance="a"}', values: 1x20}
      - {series: 'newsprism_stage_ready{stage="tracker", instance="b"}', values: 0x20}
    promql_expr_test:
      - {expr: &down 'group by (stage) (ALERTS{alertname="StageDown", alertstate="firing"})', eval_time: 4m, exp_samples: []}
      - expr: *down
        eval_time: 15m
        exp_samples: [{labels: '{stage="embedder"}', value: 1}, {labels: '{stage="gate"}', value: 1}]

  - name: one stuck replica is a stall, and an idle or standby one is not
    interval: 1m
    input_series:
      - {series: 'newsprism_consumer_lag{stage="gate", instance="stuck"}', values: 1+1x20}
      - {series: 'newsprism_batch_seconds_count{stage="gate", instance="stuck"}', values: 50x20}
      - {series: 'newsprism_consumer_lag{stage="gate", instance="busy"}', values: 9x20}
      - {series: 'newsprism_batch_seconds_count{stage="gate", instance="busy"}', values: 0+9x20}
      - {series: 'newsprism_stage_live{stage="clusterer"}', values: 0x20}
      - {series: 'newsprism_stage_live{stage="tracker"}', values: 1x20}
      - {series: 'newsprism_consumer_lag{stage="tracker"}', values: 0x20}
      - {series: 'newsprism_batch_seconds_count{stage="tracker"}', values: 0x20}
    promql_expr_test:
      - {expr: &stalled 'group by (stage) (ALERTS{alertname="StageStalled", alertstate="firing"})', eval_time: 4m, exp_samples: []}
      - expr: *stalled
        eval_time: 10m
        exp_samples: [{labels: '{stage="gate"}', value: 1}, {labels: '{stage="clusterer"}', value: 1}]

  - name: retries alert when they last
    interval: 1m
    input_series:
      - {series: 'newsprism_retries_total{stage="tracker"}', values: 0+2x20}
      - {series: 'newsprism_retries_total{stage="gate"}', values: 0+2x3 6x17}
    promql_expr_test:
      - expr: group by (stage) (ALERTS{alertname="StageRetrying", alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{stage="tracker"}', value: 1}]

  - name: lag adds up over replicas, and a brief backlog is no alert
    interval: 1m
    input_series:
      - {series: 'newsprism_consumer_lag{stage="embedder", instance="a"}', values: 700x20}
      - {series: 'newsprism_consumer_lag{stage="embedder", instance="b"}', values: 600x20}
      - {series: 'newsprism_consumer_lag{stage="tracker"}', values: 9000-900x10 0x10}
    alert_rule_test:
      - {alertname: LagHigh, eval_time: 8m, exp_alerts: []}
      - alertname: LagHigh
        eval_time: 16m
        exp_alerts:
          - exp_labels: {stage: embedder, severity: warning}
            exp_annotations:
              summary: 1300 articles wait for the embedder.
              description: Unless this is a backfill, give it more replicas or cores.

  - name: one dead letter alerts, even before the first scrape, and the alert then clears
    interval: 1m
    input_series:
      - {series: 'newsprism_dead_letters_total{stage="gate"}', values: 0x20 1x30}
      - {series: 'newsprism_dead_letters_total{stage="embedder"}', values: _x20 1x30}
      - {series: 'newsprism_dead_letters_total{stage="tracker"}', values: 0x50}
    promql_expr_test:
      - expr: &dead group by (stage) (ALERTS{alertname="DeadLetters", alertstate="firing"})
        eval_time: 22m
        exp_samples: [{labels: '{stage="gate"}', value: 1}, {labels: '{stage="embedder"}', value: 1}]
      - {expr: *dead, eval_time: 40m, exp_samples: []}

  - name: input is silent after an hour, and not when articles wait
    interval: 1m
    input_series:
      - {series: 'newsprism_articles_in_total{stage="embedder"}', values: 0+5x10 50x90}
      - {series: 'newsprism_consumer_lag{stage="embedder"}', values: 0x89 3x10}
    promql_expr_test:
      - {expr: &silent 'group(ALERTS{alertname="InputSilent", alertstate="firing"})', eval_time: 65m, exp_samples: []}
      - {expr: *silent, eval_time: 80m, exp_samples: [{labels: "{}", value: 1}]}
      - {expr: *silent, eval_time: 95m, exp_samples: []}

  - name: the share judged new jumps from 10% to 60%
    interval: 1m
    input_series:
      - {series: 'newsprism_verdicts_total{status="known"}', values: 0+9x180 1624+4x60}
      - {series: 'newsprism_verdicts_total{status="new"}', values: 0+1x180 186+6x60}
    promql_expr_test:
      - {expr: &jumped 'group(ALERTS{alertname="NewShareJumped", alertstate="firing"})', eval_time: 180m, exp_samples: []}
      - {expr: *jumped, eval_time: 230m, exp_samples: [{labels: "{}", value: 1}]}

  - name: a quiet hour with a few new articles is no jump
    interval: 1m
    input_series:
      - {series: 'newsprism_verdicts_total{status="known"}', values: 0+9x180 1620x90}
      - {series: 'newsprism_verdicts_total{status="new"}', values: 0+1x270}
    promql_expr_test:
      - {expr: *jumped, eval_time: 270m, exp_samples: []}

  - name: most translations fail
    interval: 1m
    input_series:
      - {series: 'newsprism_translations_total{status="translated"}', values: 0+1x30}
      - {series: 'newsprism_translations_total{status="failed"}', values: 0+5x30}
    promql_expr_test:
      - expr: group(ALERTS{alertname="TranslationsFailing", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: "{}", value: 1}]

  - name: a feed that keeps failing alerts once, and one that recovers does not
    interval: 1m
    input_series:
      - {series: 'newsprism_feed_failures{id="a", name="Daily", instance="1"}', values: 3x60}
      - {series: 'newsprism_feed_failures{id="a", name="Daily", instance="2"}', values: 3x60}
      - {series: 'newsprism_feed_failures{id="b", name="Weekly"}', values: 3x20 stale}
    promql_expr_test:
      - expr: count by (name) (ALERTS{alertname="FeedFailing", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{name="Daily"}', value: 1}]

  - name: a delivery alerts when its retries keep failing
    interval: 1m
    input_series:
      - {series: 'newsprism_delivery_failures{destination="mail"}', values: 1+1x30}
      - {series: 'newsprism_delivery_failures{destination="chat"}', values: 1x5 0x25}
    promql_expr_test:
      - expr: group by (destination) (ALERTS{alertname="DeliveryFailing", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{destination="mail"}', value: 1}]

  - name: the vector index alerts when it falls behind, and not while it catches up quickly
    interval: 1m
    input_series:
      - {series: newsprism_vector_index_lag, values: 90000-10000x9 0+1000x40}
    promql_expr_test:
      - {expr: &lagging 'group(ALERTS{alertname="VectorIndexLagging", alertstate="firing"})', eval_time: 20m, exp_samples: []}
      - {expr: *lagging, eval_time: 40m, exp_samples: [{labels: "{}", value: 1}]}

  - name: a new topic with a third of the news is outsized, and a known one is not
    interval: 1m
    input_series:
      - {series: 'newsprism_articles_out_total{stage="tracker"}', values: 0+100x90}
      - {series: 'newsprism_largest_topic_share{status="new", id="a", name="Says, new"}', values: 0.33x90}
      - {series: 'newsprism_largest_topic_share{status="known", id="b", name="NATO"}', values: 0.33x90}
    promql_expr_test:
      - expr: &outsized group by (id) (ALERTS{alertname="TopicOutsized", alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{id="a"}', value: 1}]

  - name: no topic is outsized among a few articles
    interval: 1m
    input_series:
      - {series: 'newsprism_articles_out_total{stage="tracker"}', values: 0+1x90}
      - {series: 'newsprism_largest_topic_share{status="new", id="a", name="Dam"}', values: 0.33x90}
    promql_expr_test:
      - {expr: *outsized, eval_time: 80m, exp_samples: []}
