"""The stored state: records in a SQL database, and a Qdrant index of the vectors that it holds."""
