"""Exams on record, and what graders do to them."""

from helpers import analysis, file_away

from fundusdesk.clinic import grading as acts
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.services.grading import grade_eye, save, signature

URGENT = {"referable": 0.99, "proliferative": 0.99}


def exam_of(store, folder, right=None, left=None, patient="1", day="20240301", **more):
    shots = {"R": right or analysis(), "L": left or analysis(), **more}
    names = {f"{patient}_{name}_{day}.jpg": its for name, its in shots.items()}
    return store.exam(file_away(store, folder, names)[0].exam_id)


def graded(store, exam, who, right, left=0):
    exam = grade_eye(store, exam, "R", who, grade=right, ungradable=False)
    return grade_eye(store, exam, "L", who, grade=left, ungradable=False)


def done(store, exam, who, act, *arguments):
    return save(store, exam, act(exam, *arguments, signature(who)), who)


def chosen(store, exam, who, outcome, days=None, remark=""):
    return done(store, exam, who, acts.decide, Outcome(outcome), days, remark)
