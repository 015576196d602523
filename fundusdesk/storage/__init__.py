"""The records on disk: all SQL, the viewing copies and the backups."""
