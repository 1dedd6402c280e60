"""Assignments: their files, goals, hand-ins and grades. The locks are in service/assignment.py."""
