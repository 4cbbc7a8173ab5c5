"""Reading and writing of audit.json and cases.csv."""
