"""The online clustering engine of topics and stories. It performs no I/O."""
