"""Give a scratch archive photographs, grades and ended referrals, to time the audit on."""

from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.storage.store import Store

# Of the exams, 1 in 10 is referred, 1 in 5 graded twice, and 1 in 500 awaits that.
# The model's level differs in 1 eye in 11, and the second grader's in 1 in 13.
_GRADE = f"""
    UPDATE exams SET result = iif(id % 10, 'routine', 'refer'), reviewed = 1,
        outcome = iif(id % 10, 'routine', 'refer'),
        owed = iif(id % 70, {Outcome.ROUTINE.rank}, {Outcome.REFER.rank}),
        standing = CASE WHEN id % 500 = 0 THEN 'awaited' WHEN id % 65 = 0 THEN 'settled'
            WHEN id % 5 = 0 THEN 'agreed' ELSE 'not_asked' END;
    INSERT INTO closures SELECT id, json_object('seen', json('true'), 'outcome', outcome,
        'day', date(day, printf('+%d days', id % 110)), 'due', date(day, '+91 days'))
        FROM exams WHERE id % 10 = 0 AND id % 70;
    INSERT INTO photographs (content_id, evidence, path, exam_id, day, result, weight, reviewed)
        SELECT content_id, evidence, p.path, e.id, e.day, e.result, e.result, 1
        FROM (SELECT * FROM photographs LIMIT 1) p, exams e CROSS JOIN json_each('[0, 1]');
    INSERT INTO graded_eyes (
        photograph_id, exam_id, day, eye, standing, result, model_level, model_result,
        first_grader, first_level, first_maculopathy, second_grader, second_level,
        second_maculopathy
    ) SELECT id, exam_id, day, iif(id % 2, 'R', 'L'), standing, result,
        level + (id % 11 = 0), result, 'Grader ' || (exam_id % 7), level, 0,
        iif(twice, 'Grader ' || (exam_id % 7 + 1), NULL),
        iif(twice, level + (standing = 'settled'), NULL), iif(twice, 0, NULL)
    FROM (
        SELECT p.id, exam_id, e.day, standing, e.result, standing != 'not_asked' AS twice,
            iif(e.id % 10, e.id % 9 = 0, 2 + e.id % 3 % 2) AS level
        FROM photographs p JOIN exams e ON e.id = exam_id WHERE standing != 'awaited'
    )
"""


def grade_archive(store: Store) -> None:
    """After `add_visits`, in a store that holds one photograph of nobody's."""
    with store.transaction():
        for statement in _GRADE.split(";"):
            store.database.rows(statement)
