"""Patients, exams, photographs and grades, and their rules. Nothing here reads or writes."""
