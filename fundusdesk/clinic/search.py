"""What a patient can be found by, and what someone who types a search means."""

from dataclasses import dataclass
from datetime import date

from fundusdesk.clinic.dates import possible_dates
from fundusdesk.clinic.patients import MAX_NAME, Person
from fundusdesk.clinic.spelling import run_together, spelled_out, words_of

_MOST_TERMS = 8
_LONGEST_DATE = 5  # words, as in "27 de abril de 1961"


@dataclass(frozen=True, slots=True)
class Term:
    """A patient must meet every term of a search, in any one of its senses."""

    spellings: tuple[str, ...]
    """Any of which may be part of `index_words`."""
    born: tuple[str, ...] = ()
    """Birth dates, or a year."""


def index_words(person: Person) -> str:
    """The id comes first. Each word has a space on either side."""
    names = (person.name, spelled_out(person.name))
    words = [*(word for name in names for word in words_of(name)), run_together(person.name)]
    return f" {run_together(person.id)} {' '.join(dict.fromkeys(words))} "


def terms_of(text: str, today: date) -> list[Term]:
    pieces, terms = text[:MAX_NAME].replace(",", " ").split(), []
    while pieces:
        for length in range(min(_LONGEST_DATE, len(pieces)), 0, -1):
            typed = " ".join(pieces[:length])
            if days := possible_dates(typed, today):  # which may be an id all the same
                terms.append(Term((run_together(typed),), tuple(map(str, days))))
                break
        else:
            terms += _word_terms(pieces[0])
        del pieces[:length]
    return terms[:_MOST_TERMS]


def _word_terms(piece: str) -> list[Term]:
    if any(map(str.isdigit, piece)):
        word = run_together(piece)
        return [Term((word,), (word,) if len(word) == 4 and word.isdigit() else ())]
    pairs = zip(words_of(piece), words_of(spelled_out(piece)), strict=False)
    return [Term(tuple(dict.fromkeys(pair))) for pair in pairs]
