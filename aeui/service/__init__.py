"""Runs of many users on one machine: ownership, scheduling, storage and quotas."""
