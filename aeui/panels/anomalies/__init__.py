"""Explore's Anomalies view: every example ranked by its anomaly score."""
