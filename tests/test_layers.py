import ast
from pathlib import Path

import pytest

import course_utils
import memory_kit

PARTS = {
    memory_kit: "translation errors plural urls words markup libraries fake threads doctor"
    " recall cli",
    course_utils: "errors recall paths catalogue settings files syllabus progress models servers"
    " bench views notes exercises links predictions workspace usage lab cli",
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((start + alias.name).split(".") for alias in node.names)


def sources(package):
    return set(Path(package.__file__).parent.rglob("*.py"))


@pytest.mark.parametrize("package", PARTS, ids=lambda package: package.__name__)
def test_a_part_imports_only_from_the_parts_before_it(package):
    order, root = PARTS[package].split(), Path(package.__file__).parent
    for path in sources(package) - {root / "__init__.py"}:
        part = path.relative_to(root).parts[0].removesuffix(".py")
        used = {name[1] for name in imported_by(path) if name[0] == package.__name__}
        assert used <= set(order[: order.index(part) + 1]), path


def test_the_kit_and_its_tests_import_nothing_from_the_classroom():
    for path in sources(memory_kit) | set(Path(__file__).with_name("kit").rglob("*.py")):
        assert "course_utils" not in {name[0] for name in imported_by(path)}, path


def test_a_name_that_both_packages_offer_is_the_same_object():
    shared = set(memory_kit.__all__) & set(course_utils.__all__)
    assert shared >= {"FakeChatModel", "diagnose", "repair", "ConversationMemory"}
    assert all(getattr(memory_kit, name) is getattr(course_utils, name) for name in shared)
