"""The files of a bundle, and the version of their format."""

FORMAT = 1
MANIFEST, LEDGER, REPORT = "settings.json", "ledger.jsonl", "report.html"
VERSIONS = "versions.json"
TASKS, ROWS = "data/tasks.csv", "data/rows.csv"
