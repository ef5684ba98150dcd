"""Describe, reshape, check and move models."""
