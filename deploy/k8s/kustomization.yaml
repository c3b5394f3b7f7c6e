# The whole system, with its own Kafka, PostgreSQL and Qdrant. See overlays/ for other shapes.
resources: [base, servers, monitoring]
