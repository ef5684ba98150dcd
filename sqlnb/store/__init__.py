"""The only place with SQL. The UPSERT is in `counts.py`, the GROUP BY in `scores.py`."""
