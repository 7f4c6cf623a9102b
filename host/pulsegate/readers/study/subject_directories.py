"""Infer subjects from directory names, without mistaking a day or a visit for a person."""

import re
from collections.abc import Collection
from pathlib import PurePath

from pulsegate.core.errors import PulsegateError

_ORDINAL = r"(?:first|second|third|fourth|\d(?:st|nd|rd|th))"
_UNIT = r"(?:day|visit|session|sess?|week|wk|month|wave|time[-_ ]?point|tp|night|round|run|phase|block|trial)"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_VISIT_FORMS = (
    rf"{_UNIT}[-_ .]?(?:\d+|[a-d]|one|two|three|four)|{_ORDINAL}(?:[-_ ]?{_UNIT})?",
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun|morning|afternoon|evening|night",
    r"(?:pre|post)(?:[-_ ]?test)?|before|after|baseline|follow[-_ ]?up\d*",
    r"(?:\d{1,4}[-_.]\d\d?[-_.]\d{2,4}|20\d\d-?[01]\d-?[0-3]\d)(?:[-_T ]\d\d[-_:.]?\d\d(?:[-_:.]?\d\d)?)?",
    rf"\d{{1,4}}[-_ ]?{_MONTH}(?:[-_ ]?\d{{1,4}})?|{_MONTH}(?:[-_ ,]*\d{{1,4}}){{1,2}}|^{_MONTH}$|20\d\d-[01]\d",
)
_VISIT = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(_VISIT_FORMS)})(?![a-z0-9])", re.IGNORECASE)
_ABBREVIATED_VISIT = re.compile(r"[dtvw][-_ ]?\d", re.IGNORECASE)  # may as well be a subject's code
_SUBJECT_CODE = re.compile(r"(?:p|sub|subj|subject|participant)[-_ ]?\d+", re.IGNORECASE)


def infer_subjects(directories: Collection[PurePath]) -> dict[PurePath, str]:
    """The subject of each directory, which is relative to the study: the first level that does not name visits."""
    level = 0
    while True:
        if shallow := [directory for directory in directories if len(directory.parts) <= level]:
            raise _build_layout_error(shallow[0])
        names = {directory.parts[level] for directory in directories}
        inner_names = [directory.parts[level + 1] for directory in directories if len(directory.parts) > level + 1]
        remainders = {name: _remove_visit(name) for name in names}
        has_visits = 2 * sum(name != remainder for name, remainder in remainders.items()) >= len(names)
        if has_visits and all(remainders.values()):  # ann_day1, ben_day1
            if any(map(_remove_visit, inner_names)) or len(set(remainders.values())) == 1 < len(names):
                raise _build_layout_error(next(iter(directories)))
            return {directory: remainders[directory.parts[level]] for directory in directories}
        # t1/ann, t2/ann, t1/ben, t2/ben: a study has at least as many subjects as visits.
        has_subjects_inside = len(names) <= len(set(filter(_remove_visit, inner_names))) < len(inner_names)
        has_visits |= has_subjects_inside and all(map(_ABBREVIATED_VISIT.fullmatch, names))
        # calm/P01, stress/P01: whatever this level names, the next one names subjects.
        has_codes_inside = len(inner_names) == len(directories) and all(map(_SUBJECT_CODE.fullmatch, inner_names))
        if not has_visits and (not has_codes_inside or any(map(_SUBJECT_CODE.fullmatch, names))):
            return {directory: directory.parts[level] for directory in directories}
        level += 1


def _remove_visit(name: str) -> str:
    remainder, visit_count = _VISIT.subn("", name)
    return remainder.strip("-_ .") if visit_count else name


def _build_layout_error(directory: PurePath) -> PulsegateError:
    return PulsegateError(
        f"the directory name {directory} looks like a day or a visit, so its subject is unclear; "
        "add a subject column to each label sheet, or arrange the directories as SUBJECT/VISIT"
    )
