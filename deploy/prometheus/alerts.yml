groups:
  - name: newsprism
    rules:
      - alert: StageDown
        expr: |
          max by (stage) (newsprism_stage_ready) == 0
          or absent(newsprism_stage_ready{stage="embedder"})
          or absent(newsprism_stage_ready{stage="gate"})
          or absent(newsprism_stage_ready{stage="classifier"})
          or absent(newsprism_stage_ready{stage="translator"})
          or absent(newsprism_stage_ready{stage="clusterer"})
          or absent(newsprism_stage_ready{stage="tracker"})
          or absent(newsprism_stage_ready{stage="notifier"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} has no ready replica.
          description: Its input waits in Kafka or the database. The last line of its log names the cause.

      # This rule looks at each replica, since one that is stuck blocks its own partitions.
      - alert: StageStalled
        expr: |
          count by (stage) (
            newsprism_stage_live == 0
            or newsprism_consumer_lag > 0 and increase(newsprism_batch_seconds_count[2m]) == 0
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A replica of the {{ $labels.stage }} is not taking the articles that wait for it.
          description: If it is retrying, repair Kafka, PostgreSQL, Qdrant or the disk. Otherwise restart it.

      - alert: StageRetrying
        expr: sum by (stage) (increase(newsprism_retries_total[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} keeps getting errors from Kafka, PostgreSQL, Qdrant or the disk.
          description: Nothing is lost while it retries. Its log names the error.

      - alert: LagHigh
        expr: sum by (stage) (newsprism_consumer_lag) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} articles wait for the {{ $labels.stage }}.'
          description: Unless this is a backfill, give it more replicas or cores.

      # What follows `or` is for dead letters that a replica produced before its first scrape.
      - alert: DeadLetters
        expr: |
          count by (stage) (
            increase(newsprism_dead_letters_total[15m]) > 0
            or newsprism_dead_letters_total > 0
              unless last_over_time(newsprism_dead_letters_total[6h] offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} has produced dead letters.
          description: "`newsprism dead-letters list` gives the reasons."

      - alert: InputSilent
        expr: |
          sum(increase(newsprism_articles_in_total{stage="embedder"}[5m])) == 0
          and sum(newsprism_consumer_lag{stage="embedder"}) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No article has arrived for an hour.
          description: Check whatever writes to articles.ingest.

      # At 100 articles a side, chance moves the difference by 0.07 at most (one standard error).
      - alert: NewShareJumped
        expr: |
          sum(increase(newsprism_verdicts_total{status="new"}[1h]))
            / (sum(increase(newsprism_verdicts_total[1h])) >= 100)
          - sum(increase(newsprism_verdicts_total{status="new"}[1d] offset 1h))
            / (sum(increase(newsprism_verdicts_total[1d] offset 1h)) >= 100)
          > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The share of articles judged new is well above the last day's.
          description: Either big news has no known topic, or a source or the model has changed.

      - alert: TranslationsFailing
        expr: |
          sum(rate(newsprism_translations_total{status="failed"}[15m]))
          > sum(rate(newsprism_translations_total{status="translated"}[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most translations fail.
          description: Articles go on untranslated, so new topics may be named in other languages.

      # Every tracker replica reports the four figures below, so each rule takes their maximum.
      - alert: FeedFailing
        expr: max by (id, name) (newsprism_feed_failures) >= 3
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The feed {{ $labels.name }} keeps failing.
          description: The console's Feeds page shows its last error.

      - alert: DeliveryFailing
        expr: max by (destination) (newsprism_delivery_failures) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Alerts and briefings do not reach {{ $labels.destination }}.
          description: They wait in the database. The console's Watches page shows the error.

      - alert: VectorIndexLagging
        expr: max(newsprism_vector_index_lag) > 5000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Qdrant lacks {{ $value | printf "%.0f" }} of the stored articles.'
          description: Search by meaning waits for them. Check Qdrant, and the console, which fills it.

      # A known topic may legitimately be large, so it has the higher bound.
      - alert: TopicOutsized
        expr: |
          max by (id, name) (
            newsprism_largest_topic_share{status="new"} > 0.15
            or newsprism_largest_topic_share{status="known"} > 0.6
          )
          and on () sum(increase(newsprism_articles_out_total{stage="tracker"}[6h])) >= 500
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.name }} holds {{ $value | humanizePercentage }} of the latest articles.'
          description: Unless it is the news of the day, it is absorbing unrelated articles.
