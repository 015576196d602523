from datetime import date, datetime

import pytest
import xlsxwriter
from helpers import write
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk import tables
from fundusdesk.code_page import windows_code_page
from fundusdesk.errors import UserError
from fundusdesk.tables import read_rows, read_table

WORDS = {
    "cp1252": ["Sévère", "Modérée", "Müller", "Ñuñez", "João", "é", "Größe"],
    "cp1250": ["Wałęsa", "Dvořák", "Łódź"],
    "cp1251": ["Тяжёлая", "Да"],
    "cp1256": ["شديد", "نعم"],
    "gbk": ["正常", "白内障"],
    "cp949": ["정상", "중증"],
}


@given(data=st.data(), page=st.sampled_from(list(WORDS)))
def test_what_a_spreadsheet_on_this_pc_writes_reads_as_written(tmp_path, monkeypatch, data, page):
    monkeypatch.setattr(tables, "windows_code_page", lambda: page)
    encoding = data.draw(st.sampled_from([page, "utf-8", "utf-8-sig", "utf-16"]))
    # Unicode holds any language, whichever the PC's is.
    language = page if encoding == page else data.draw(st.sampled_from(list(WORDS)))
    labels = data.draw(st.lists(st.sampled_from([*WORDS[language], "No"]), min_size=1))
    text = "image,label\n" + "".join(f"{n}_L.jpg,{label}\n" for n, label in enumerate(labels))
    path = write(tmp_path / "labels.csv", text.encode(encoding))
    assert read_table(path).column("label") == labels


@pytest.mark.parametrize("encoding", ["cp932", "utf-16-le", "utf-32", "cp037"])
def test_any_other_encoding_is_refused_by_cause(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(tables, "windows_code_page", lambda: "cp1252")
    text = "image,label\n1.jpg," + ("重症、出血" if encoding == "cp932" else "Sévère")
    with pytest.raises(UserError, match=r"code page \(cp1252\). Save it as CSV UTF-8"):
        read_rows(write(tmp_path / "labels.csv", text.encode(encoding)))


@pytest.mark.parametrize(
    ("setting", "page"),
    [("C.UTF-8", "cp1252"), ("ru_RU.UTF-8", "cp1251"), ("zh_TW", "cp950"), ("zh_CN.UTF-8", "gbk")],
)
def test_away_from_windows_the_code_page_is_the_locales(monkeypatch, setting, page):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("LC_ALL", setting)
    assert windows_code_page() == page


def test_a_workbook_keeps_its_dates_and_its_text(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "list.xlsx", {"default_date_format": "d/m/yy"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 0, ["id", "born", "seen", "note"])
        sheet.write_row(
            2, 0, [196104271234, date(1961, 4, 2), datetime(2024, 3, 1, 8), "\xa0v\xa01.0"]
        )
    assert read_table(tmp_path / "list.xlsx").rows == {
        3: {
            "id": "196104271234",
            "born": date(1961, 4, 2),
            "seen": date(2024, 3, 1),
            "note": "v 1.0",
        }
    }
