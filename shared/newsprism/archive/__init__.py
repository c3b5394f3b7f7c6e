"""Tools for an external archive of labelled articles, fed by the public Kafka topics."""
