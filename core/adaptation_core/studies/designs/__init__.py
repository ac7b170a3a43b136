"""The two designs of a study: tasks drawn from a family, and a file's sealed tasks."""
