"""Reach a database: who connects, who begins and who commits."""
