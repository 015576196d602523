"""A photograph's field in a box, loaded in the background."""

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.reports.pictures import field_picture
from fundusdesk.ui.widgets.pictures import PictureBox

_DECODED_SIDE = 640


class FieldBox(PictureBox):
    def __init__(self, desk: Desk) -> None:
        super().__init__(320)
        self._desk = desk
        self._job: Job | None = None
        self._shown: object = None

    def show_photograph(self, photograph: Photograph | None, *, outlined: bool) -> None:
        wanted = (photograph.id, outlined and photograph.outlines) if photograph else None
        if wanted and wanted == self._shown:
            return
        self._shown = wanted
        self.show_text("" if photograph else "No photograph")
        if self._job:
            self._job.abandon()
        if photograph:
            self._job = self._desk.jobs.in_thread(
                field_picture, self._desk.store, photograph, _DECODED_SIDE, outlined
            )
            self._job.on(done=self.show_image, refused=self.show_text)
