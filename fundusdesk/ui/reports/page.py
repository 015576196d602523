"""The field's picture, where the Patients page still looks for it."""

from fundusdesk.ui.reports.pictures import field_picture

__all__ = ["field_picture"]
