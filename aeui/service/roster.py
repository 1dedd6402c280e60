"""The students of a class: their names, their return codes and their browsers.

A student's ID is the owner of their workspace, and their record is a file in its directory.
"""

import hashlib
import logging
import re
import secrets
import threading
import time
import unicodedata
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from aecore.errors import LabError
from aecore.paths import remove_incomplete_writes, write_atomically

LOCAL_OWNER = "local"  # the owner of all runs in default mode, and the teacher in class mode
STUDENT_FILENAME = "student.json"
CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # no look-alikes, for a projector
RETURN_CODE_LENGTH = 12  # 59 bits
MAX_NAME_LENGTH, MAX_BROWSER_COUNT = 60, 20
RESERVED_NAME_PATTERN = re.compile(r"teacher|student [0-9a-f]{6}")  # see get_display_name
JOINERS = "\u200c\u200d"  # format characters that Persian and Indic names need

logger = logging.getLogger(__name__)


def generate_code(length: int) -> str:
    return "".join(secrets.choice(CODE_ALPHABET) for _ in range(length))


def normalise_code(text: str) -> str:
    """Ignore letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, text.upper()))


def format_code(code: str) -> str:
    return " ".join(code[start : start + 4] for start in range(0, len(code), 4))


def hash_browser_id(browser_id: str) -> str:
    """Directory names and records hold only this digest, which is no valid cookie."""
    return hashlib.sha256(browser_id.encode()).hexdigest()[:24]


class Student(BaseModel):
    """The field names are part of the stored format."""

    model_config = ConfigDict(frozen=True)

    owner: str
    name: str  # as entered
    display_name: str  # unique in the class: "Ann Lee", then "Ann Lee (2)"
    return_code: str = Field(min_length=RETURN_CODE_LENGTH, repr=False)
    browser_hashes: tuple[str, ...]  # of the browsers that are signed in, oldest first
    joined: float  # Unix time


class Roster:
    """Every change is on disk before its method returns. It needs exclusive use of `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory, self._lock = directory, threading.Lock()
        self._students: dict[str, Student] = {}  # by owner
        self._owners_by_browser: dict[str, str] = {}  # by browser hash
        self._unreadable_owners: set[str] = set()
        remove_incomplete_writes(directory)
        for path in directory.glob(f"*/{STUDENT_FILENAME}"):
            try:
                self._index_student(Student.model_validate_json(path.read_bytes()))
            except OSError as error:  # it may be transient, so the file must not be replaced
                logger.warning("%s cannot be opened: %s.", path, error.strerror)
                self._unreadable_owners.add(path.parent.name)
            except ValidationError:  # its message would quote the return code
                logger.warning("%s is invalid. Its student must enter a name again.", path)

    def list_students(self) -> list[Student]:
        """Return those who have entered a name, in alphabetical order."""
        students = self._students.copy().values()
        return sorted(students, key=lambda student: (_fold_name(student.name), student.joined))

    def find_student(self, owner: str) -> Student | None:
        """Return None for the teacher, and for a user who has not entered a name."""
        return self._students.get(owner)

    def get_display_name(self, owner: str) -> str:
        if student := self._students.get(owner):
            return student.display_name
        return "Teacher" if owner == LOCAL_OWNER else f"Student {owner[:6].upper()}"

    def find_owner(self, browser_id: str) -> str | None:
        """Return the workspace that a browser uses, or None if it has been signed out."""
        browser_hash = hash_browser_id(browser_id)
        default_owner = None if browser_hash in self._students else browser_hash
        return self._owners_by_browser.get(browser_hash, default_owner)

    def find_by_return_code(self, text: str) -> Student | None:
        code = normalise_code(text).encode(errors="replace")
        students = self._students.copy().values()
        matches = [s for s in students if secrets.compare_digest(code, s.return_code.encode())]
        return matches[0] if matches else None

    def is_name_taken(self, name: str) -> bool:
        students = self._students.copy().values()
        return any(_fold_name(student.name) == _fold_name(name) for student in students)

    def set_name(self, owner: str, text: str) -> Student:
        """Add a student with a new return code, or rename one."""
        name = parse_name(text)
        if owner in self._unreadable_owners:
            raise LabError(f"Your {STUDENT_FILENAME} cannot be opened. Tell your teacher.")
        with self._lock:
            student = self._students.get(owner)
            if student and student.name == name:
                return student
            display_name = self._find_unique_name(owner, name)
            if student:
                return self._write_student(student, name=name, display_name=display_name)
            student = Student(
                owner=owner,
                name=name,
                display_name=display_name,
                return_code=generate_code(RETURN_CODE_LENGTH),
                browser_hashes=(owner,),
                joined=time.time(),
            )
            return self._write_student(student)

    def add_browser(self, owner: str, browser_id: str) -> None:
        """Sign a browser in as `owner`. Beyond MAX_BROWSER_COUNT, the oldest is signed out."""
        with self._lock:
            student = self._students[owner]
            hashes = (*student.browser_hashes, hash_browser_id(browser_id))
            self._write_student(student, browser_hashes=hashes[-MAX_BROWSER_COUNT:])

    def remove_browser(self, owner: str, browser_id: str) -> None:
        with self._lock:
            student, removed_hash = self._students[owner], hash_browser_id(browser_id)
            hashes = tuple(each for each in student.browser_hashes if each != removed_hash)
            self._write_student(student, browser_hashes=hashes)

    def replace_return_code(self, owner: str, kept_browser_id: str | None = None) -> Student:
        """Invalidate the current code, and sign out every browser except `kept_browser_id`."""
        hashes = (hash_browser_id(kept_browser_id),) if kept_browser_id else ()
        with self._lock:
            code = generate_code(RETURN_CODE_LENGTH)
            student = self._students[owner]
            return self._write_student(student, return_code=code, browser_hashes=hashes)

    def _find_unique_name(self, owner: str, name: str) -> str:
        used_names = {
            _fold_name(s.display_name) for s in self._students.values() if s.owner != owner
        }
        candidates = (name if index == 1 else f"{name} ({index})" for index in count(1))
        return next(
            candidate
            for candidate in candidates
            if _fold_name(candidate) not in used_names
            and not RESERVED_NAME_PATTERN.fullmatch(_fold_name(candidate))
        )

    def _write_student(self, student: Student, **changes: object) -> Student:
        updated = student.model_copy(update=changes)
        path = self._directory / student.owner / STUDENT_FILENAME
        write_atomically(path, updated.model_dump_json().encode(), is_private=True)
        self._index_student(updated)
        for browser_hash in set(student.browser_hashes) - set(updated.browser_hashes):
            del self._owners_by_browser[browser_hash]
        return updated

    def _index_student(self, student: Student) -> None:
        self._owners_by_browser |= dict.fromkeys(student.browser_hashes, student.owner)
        self._students[student.owner] = student


def parse_name(text: str) -> str:
    """Collapse white space, and remove control and bidirectional formatting characters."""
    characters = (c for c in text if c.isprintable() or c.isspace() or c in JOINERS)
    name = unicodedata.normalize("NFC", " ".join("".join(characters).split()))
    if not any(map(str.isalnum, name)):
        raise LabError("Enter your name. It needs at least one letter or digit.")
    if len(name) > MAX_NAME_LENGTH:
        raise LabError(f"The name has {len(name)} characters; the limit is {MAX_NAME_LENGTH}.")
    return name


def _fold_name(name: str) -> str:
    """Return a key that is equal for names that differ only in case, width or joiners."""
    visible = name.translate(dict.fromkeys(map(ord, JOINERS)))
    return unicodedata.normalize("NFKC", visible).casefold()
