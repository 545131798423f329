import tomllib
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.config.loading import parse_station
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import load_rules
from oksa_fastpath.toml_files import MAX_NESTING, parse_tables

DOTTED = ".".join(["a"] * 2 * MAX_NESTING)


@pytest.mark.parametrize(
    "text",
    [
        f"{DOTTED} = 1",
        f"[{DOTTED}]",
        f"[[{DOTTED}]]",
        f"x = {{ {DOTTED} = 1 }}",
        DOTTED.replace("a", ' "#"\t') + " = 1",
        DOTTED.replace("a", "''") + " = 1",
        f'x = """\\\\""""\n{DOTTED} = 1',
        "x = " + "[" * 99 + "]" * 99,
        "x = " + "{a = " * 99 + "1" + "}" * 99,
    ],
)
def test_deep_nesting_is_refused_before_it_is_parsed(tmp_path, monkeypatch, text):
    tomllib.loads(text)
    monkeypatch.delattr(tomllib, "loads")
    (path := tmp_path / "deep.toml").write_text(text)
    for load in load_rules, lambda path: parse_station(text, path):
        with pytest.raises(OksaError, match=r"deep\.toml.* nested"):
            load(path)


@given(st.lists(st.sampled_from([DOTTED, "[" * 99, '"', '"""', "'", "'''", "\\", "\n", "#"])), st.booleans())
def test_dots_and_brackets_in_text_and_comments_are_no_nesting(parts, multiline):
    tables = {"".join(parts): "".join(parts), "numbers": [0.5] * 99}
    text = f"# {DOTTED} ' \"\n" + tomli_w.dumps(tables, multiline_strings=multiline)
    assert parse_tables(text, Path("a.toml")) == tomllib.loads(text)
