"""A plant's rules: which defects each grade allows."""

import hashlib
from typing import Annotated

import msgspec
from msgspec import Meta

from edge.terms.defects import Shares, Zone

MOST_RULES, MOST_GRADES, MOST_AREAS = 40, 8, 8

Name = Annotated[str, Meta(max_length=255)]
Limit = Annotated[float, Meta(gt=0, le=1e6)]
Percent = Annotated[float, Meta(ge=0, le=100)]


class _Part(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Rule(_Part, frozen=True, kw_only=True):
    """Allows defects, within limits. An empty grade, kind or zone stands for every one."""

    grade: Name = ""
    kind: Name = ""
    zone: Zone | None = None
    max_length_mm: Limit | None = None
    max_area_mm2: Limit | None = None
    max_count: Annotated[int, Meta(ge=0, le=1000)] | None = None


class Area(_Part, frozen=True, kw_only=True):
    """In percent of the tile, as the camera sees it."""

    left: Percent
    top: Percent
    right: Percent
    bottom: Percent

    def __post_init__(self) -> None:
        if self.left >= self.right or self.top >= self.bottom:
            raise ValueError("an area is empty; make left less than right, and top less than bottom")

    def holds(self, box: Shares) -> bool:
        left, top, right, bottom = (100 * share for share in box)
        return self.left <= left and self.top <= top and right <= self.right and bottom <= self.bottom


class Rules(_Part, frozen=True, kw_only=True):
    """The journal stores these, so fields may be added but never changed."""

    grades: Annotated[
        tuple[Annotated[str, Meta(min_length=1, max_length=40)], ...], Meta(max_length=MOST_GRADES)
    ] = ()
    """The best first."""
    edge_mm: Limit | None = None
    allow: Annotated[tuple[Rule, ...], Meta(max_length=MOST_RULES)] = ()
    leave_out: Annotated[tuple[Area, ...], Meta(max_length=MOST_AREAS)] = ()

    def __post_init__(self) -> None:
        if len(set(self.grades)) < len(self.grades) or not "".join(self.grades).isprintable():
            raise ValueError("give each of the `grades` a printable name of its own")
        for rule in self.allow:
            if rule.grade and rule.grade not in self.grades:
                raise ValueError(f"a rule is for the grade `{rule.grade}`; list it in `grades`, spelt alike")

    def __bool__(self) -> bool:
        return bool(self.grades or self.edge_mm or self.allow or self.leave_out)

    @property
    def need_scale(self) -> bool:
        return bool(self.edge_mm) or any(rule.max_length_mm or rule.max_area_mm2 for rule in self.allow)

    @property
    def text(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def id(self) -> str:
        """Empty where there are none."""
        return id_of(self.text) if self else ""


NO_RULES = Rules()


def id_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
