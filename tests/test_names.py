import re
from collections import Counter


def test_no_two_classes_have_one_name(pytestconfig):
    files = [path for part in ("fastpath", "daemon", "tools") for path in (pytestconfig.rootpath / part).rglob("*.py")]
    texts = (path.read_text() for path in files if "node_modules" not in path.parts)
    names = Counter(name for text in texts for name in re.findall(r"^class (\w+)", text, re.MULTILINE))
    assert len(names) > 100
    assert {name for name, count in names.items() if count > 1} == set()
