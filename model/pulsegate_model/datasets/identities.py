"""Find the recordings that are copies, and the subjects who may be one person, across all data sets of a study."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from pulsegate.core.errors import issue_warning
from pulsegate.readers.study.dataset import Dataset, Session, Subject
from pulsegate.signals.fingerprints import Fingerprint, FingerprintIndex, compute_fingerprint
from pulsegate.signals.labels import get_name_key


@dataclass(frozen=True)
class Identities:
    fingerprints: dict[Session, Fingerprint]
    duplicates: dict[Session, str]  # the sessions to leave out, each with the reason
    persons: dict[str, str]  # by subject ID, the ID of the first subject who may be the same person


def get_subject_id(dataset: Dataset, subject: Subject) -> str:
    return f"{dataset.name}/{subject.name}"


def find_identities(datasets: Sequence[Dataset]) -> Identities:
    """Of two recordings with shared samples and different subjects, the later one in `datasets` is the duplicate."""
    subjects = {
        get_subject_id(dataset, subject): (dataset, subject) for dataset in datasets for subject in dataset.subjects
    }
    subject_ids = {session: subject_id for subject_id, (_, subject) in subjects.items() for session in subject.sessions}
    groups = DisjointSet(subjects)

    # A public data set's subjects are known to differ from those of any other.
    first_ids: dict[tuple[str, str], str] = {}
    namesakes = []
    for subject_id, (dataset, subject) in subjects.items():
        name = re.sub(r"(?<![0-9])0+(?=[0-9])", "", get_name_key(subject.name))
        if groups.merge(first_id := first_ids.setdefault((dataset.credit, name), subject_id), subject_id):
            namesakes.append(f"{first_id} and {subject_id}")
    if namesakes:
        issue_warning(
            f"{len(namesakes)} subjects have the name of another, such as {namesakes[0]}. They may be the same "
            "people, so evaluation never trains on one to test the other; rename them if they are not"
        )

    sessions = list(subject_ids)
    fingerprints = {session: compute_fingerprint(session.recording) for session in sessions}
    index = FingerprintIndex(list(fingerprints.values()))
    # Matching is not quite symmetric, so a match in either direction counts.
    pairs = {
        (min(query, match), max(query, match))
        for query, session in enumerate(sessions)
        for match in index.find_matches(session.recording)
    }
    duplicates: dict[Session, str] = {}
    for original, copy in ((sessions[first], sessions[second]) for first, second in sorted(pairs)):
        if subject_ids[original] != subject_ids[copy]:
            groups.merge(subject_ids[original], subject_ids[copy])
            duplicates.setdefault(
                copy,
                f"{copy.recording.name} ({subject_ids[copy]}) is a duplicate: "
                f"it shares samples with {original.recording.name} ({subject_ids[original]})",
            )
    for reason in duplicates.values():
        issue_warning(f"{reason}, and is left out")

    first_members: dict[str, str] = {}
    persons = {subject_id: first_members.setdefault(groups[subject_id], subject_id) for subject_id in subjects}
    return Identities(fingerprints, duplicates, persons)
