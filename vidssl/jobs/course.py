"""Which network renders each shot, and the training that it takes to get them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import BaseModel

from vidssl.analysis.index import Index
from vidssl.jobs.choices import first_network
from vidssl.jobs.groundwork import Placed
from vidssl.jobs.grouping import group_shots
from vidssl.jobs.hashing import digest
from vidssl.jobs.planning import Plan
from vidssl.jobs.shelf import Shelf
from vidssl.jobs.tensors import adopt_fit, get_tensors, put_fit, put_tensors
from vidssl.networks.models import Model, Portraits
from vidssl.tasks.footage import Footage, load_pair
from vidssl.tasks.task import Task

REDO_SHARE = 0.25
"""Of the steps that the same shots would get from the beginning."""


@dataclass(frozen=True)
class Lesson:
    """The training of one network. Names are those on the shelf."""

    name: str
    start: str
    shots: list[int]
    steps: int


class Assignment(BaseModel):
    guides: str
    """Stands for the shot's references, or the one that it borrows."""
    network: str


class Course(BaseModel):
    """A kept job keeps this, and the next run changes no more of it than it must."""

    references: list[str]
    fit: str
    first_fit: str
    """The film's degradation stays as it was fitted first, or one new reference would change every shot."""
    shots: dict[int, Assignment] = {}
    steps: int = 0

    @property
    def networks(self) -> list[str]:
        return list(dict.fromkeys(self.shots[shot].network for shot in sorted(self.shots)))


class Planner:
    """`basis` stands for all that training depends on, but for the references. Call `fit`, then `lessons`."""

    def __init__(self, plan: Plan, basis: str, references: Sequence[Placed]) -> None:
        self._plan, self._shelf, self._basis, self._references = plan, plan.folder.shelf, basis, references
        self.name = f"course-{basis}"
        self._kept = self._kept_course()
        identities = [each.identity for each in references]
        stands = self._kept and set(self._kept.references) & set(identities)
        first_fit = self._kept.first_fit if self._kept and stands else digest(basis, identities)
        self.course = Course(references=identities, fit=f"fit-{digest(first_fit, identities)}", first_fit=first_fit)

    def _kept_course(self) -> Course | None:
        if entry := self._shelf.get(self.name):
            course = Course.model_validate(entry.facts)
            if all(map(self._shelf.get, [course.fit, *course.networks])):
                return course
        return None

    def keep(self) -> None:
        """Once the lessons are done."""
        self._shelf.put(self.name, self.course.model_dump())

    def fit(self, task: Task) -> None:
        course, shelf = self.course, self._shelf
        if shelf.get(course.fit):
            adopt_fit(shelf, course.fit, task)
            return
        kept = self._kept if self._kept and self._kept.first_fit == course.first_fit else None
        known = set(kept.references if kept else ())
        if new := [each.reference for each in self._references if each.identity not in known]:
            task.fit(load_pair(reference, task) for reference in new)
        if kept:
            adopt_fit(shelf, kept.fit, task)
        elif not new:
            assert self._plan.model is not None
            task.adopt(self._plan.model.fitted)
        put_fit(shelf, course.fit, task)

    def lessons(self, footage: Footage, shots: range) -> list[Lesson]:
        """Assign these shots their networks, and say how those are to be trained."""
        course, kept = self.course, self._kept.shots if self._kept else {}
        guides, lenders = self._guides(footage, shots)
        # By the network to start from, and whether it has learnt this film already.
        waiting: dict[tuple[str, bool], list[int]] = defaultdict(list)
        for shot in shots:
            if shot not in kept:
                waiting[self._start(footage, shot), False].append(shot)
            elif kept[shot].guides != guides[shot]:
                waiting[kept.get(lenders.get(shot, shot), kept[shot]).network, True].append(shot)
        course.shots, lessons, settings = dict(kept), [], self._plan.settings
        for (start, again), pupils in waiting.items():
            for group in group_shots(footage.source, footage.index, pupils, lenders, settings):
                steps = settings.steps_for(round(group.frames)) if self._references else 0
                steps = math.ceil(steps * (REDO_SHARE if again else 1))
                name = f"network-{digest(course.fit, start, group.shots, steps)}" if steps else start
                lessons += [Lesson(name, start, group.shots, steps)] * bool(steps)
                course.shots |= {shot: Assignment(guides=guides[shot], network=name) for shot in group.shots}
        course.steps = (self._kept.steps if self._kept else 0) + sum(lesson.steps for lesson in lessons)
        return lessons

    def _guides(self, footage: Footage, shots: range) -> tuple[dict[int, str], dict[int, int]]:
        """For each shot what guides it, and for those without references the shot that lends one."""
        identities = {each.reference.picture: each.identity for each in self._references}
        guiding, lenders = defaultdict(list), {}
        for each in self._references:
            guiding[each.reference.shot].append(each.identity)
        for shot in shots:
            if shot not in guiding and (lender := footage.lender(shot)):
                guiding[shot], lenders[shot] = [identities[lender.picture]], lender.shot
        return {shot: digest(guiding[shot]) for shot in shots}, lenders

    def _start(self, footage: Footage, shot: int) -> str:
        """The name of the network from which a shot's training begins, which is put on the shelf."""
        plan, model, index, scale = self._plan, self._plan.model, footage.index, footage.task.brief.scale
        number = model.network_for(torch.from_numpy(index.portrait(shot)[1]), index.shots[shot].start) if model else 0
        name = f"network-{digest(self._basis, number)}"
        if not self._shelf.get(name):
            net = first_network(plan.task, plan.settings, scale, model.networks[number] if model else None)
            put_tensors(self._shelf, name, net.state_dict(), {})
        return name


def course_to_model(course: Course, shelf: Shelf, index: Index, task: Task, settings: dict[str, object]) -> Model:
    names, shots, portraits = course.networks, sorted(course.shots), None
    if len(names) > 1:
        portraits = Portraits(
            torch.from_numpy(np.stack([index.portrait(shot)[1] for shot in shots])),
            torch.tensor([index.shots[shot].start for shot in shots]),
            torch.tensor([names.index(course.shots[shot].network) for shot in shots]),
        )
    networks = [get_tensors(shelf, name) for name in names]
    return Model(task.name, task.brief.scale, settings | {"steps": course.steps}, networks, task.fitted, portraits)
