"""How far a learner has come, and what comes next."""

from dataclasses import dataclass

from course_utils import progress, syllabus
from course_utils.syllabus import Lesson
from course_utils.views.view import View, render
from memory_kit.errors import CourseError
from memory_kit.translation import tr


@dataclass(frozen=True)
class Standing:
    """The course's parts, and the ids that were passed, oldest first."""

    parts: dict[str, list[Lesson]]
    passed: list[str]

    @property
    def lessons(self) -> list[Lesson]:
        return [lesson for part in self.parts.values() for lesson in part]

    def left(self, lesson: Lesson) -> list[str]:
        return [id for id in lesson.exercises if id not in self.passed]

    def score(self, lessons: list[Lesson]) -> str:
        ids = [id for lesson in lessons for id in lesson.exercises]
        return f"{sum(id in self.passed for id in ids)}/{len(ids)}"

    def next_of(self, lessons: list[Lesson]) -> Lesson | None:
        """The first unfinished one from the latest pass on, or else the first that was skipped."""
        homes = {id: lesson.number for lesson in self.lessons for id in lesson.exercises}
        latest = next((homes[id] for id in reversed(self.passed) if id in homes), 0)
        unfinished = filter(self.left, lessons)
        return min(unfinished, key=lambda one: (one.number < latest, one.number), default=None)

    def total(self) -> str:
        return tr("Exercises passed: {score}.", score=self.score(self.lessons))

    def advice(self) -> list[str]:
        """Where to go on, and where the short path does if that is elsewhere."""
        if not (lesson := self.next_of(self.lessons)):
            return [tr("You have finished the course.")]
        lines = [tr("Next: {title}, exercise {id}.", title=lesson.title, id=self.left(lesson)[0])]
        if not (short := self.next_of([one for one in self.lessons if one.short])):
            lines.append(tr("You have finished the short path."))
        elif short != lesson:
            id = self.left(short)[0]
            lines.append(tr("On the short path: {title}, exercise {id}.", title=short.title, id=id))
        return lines

    def __str__(self) -> str:
        lines = []
        for title, lessons in self.parts.items():
            lines.append(f"{title}  {self.score(lessons)}")
            for lesson in lessons:
                box, star = "[ ]" if self.left(lesson) else "[x]", " *" * lesson.short
                lines.append(f"  {box} {self.score([lesson])}  {lesson.title}{star}")
        return "\n".join([*lines, "", tr("* marks the short path."), self.total(), *self.advice()])


def show_progress() -> View:
    """Each part's lessons, the exercises that you have passed, and what comes next.

    Passes are remembered in the copy of the course that `memory-course` made, and nowhere else.
    """
    from course_utils.views.notice import notice

    folder = progress.own_course()
    try:
        standing = Standing(syllabus.parts(), progress.passes(folder) if folder else [])
    except CourseError as error:  # Raised, it would stop Run All in the first lesson.
        return notice("bad", tr("Your progress cannot be shown."), str(error))
    return View(render("progress.html", standing=standing), str(standing))
