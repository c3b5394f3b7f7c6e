"""The storage side of backups, reindexing, deletion and the upgrade from format 1."""
