"""Make it another day for FundusDesk's own modules, in whichever process calls this."""

import datetime
import sys

import fundusdesk.intake.seating  # noqa: F401 (the engine may not have loaded it yet)


def turn_calendar_to(day):
    """None for the real day."""

    class Date(datetime.date):
        @classmethod
        def today(cls):
            return day

    for name, module in list(sys.modules.items()):
        own = vars(module).get("date") if name.startswith("fundusdesk.") else None
        if isinstance(own, type) and issubclass(own, datetime.date):
            module.date = Date if day else datetime.date
