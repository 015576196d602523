"""Lists of photographs or exams, of any length."""
