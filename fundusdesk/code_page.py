"""The Windows code page in which a spreadsheet on this PC saves a plain CSV."""

import locale
import os
import sys

_LANGUAGES = {
    "cp874": "th",
    "cp932": "ja",
    "gbk": "zh",
    "cp949": "ko",
    "cp950": "zh_TW zh_HK zh_MO",
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg kk ky mk mn ru sr uk",
    "cp1253": "el",
    "cp1254": "az tr uz",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
}
_CODE_PAGES = {language: page for page, group in _LANGUAGES.items() for language in group.split()}


def windows_code_page() -> str:
    """Windows's own; elsewhere, the one that Windows has for the locale's language."""
    if sys.platform == "win32":
        return locale.getencoding()
    setting = os.getenv("LC_ALL") or os.getenv("LC_CTYPE") or os.getenv("LANG") or ""
    region = setting.partition(".")[0]
    return _CODE_PAGES.get(region) or _CODE_PAGES.get(region.partition("_")[0], "cp1252")
